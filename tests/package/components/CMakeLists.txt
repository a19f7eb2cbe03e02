# Uses one adapter of an installed Sluice.
cmake_minimum_required(VERSION 3.25)
project(components LANGUAGES CXX)

find_package(sluice 0.1 REQUIRED COMPONENTS ${COMPONENT})

add_executable(example ${EXAMPLES}/${COMPONENT}.cpp)
target_link_libraries(example PRIVATE sluice::${COMPONENT})
