# Uses one adapter of the Sluice in SOURCES, or else of an installed one.
cmake_minimum_required(VERSION 3.25)
project(components LANGUAGES CXX)

if(SOURCES)
  add_subdirectory(${SOURCES} sluice)
else()
  find_package(sluice REQUIRED COMPONENTS ${COMPONENT})
endif()

add_executable(example ${EXAMPLES}/${COMPONENT}.cpp)
target_link_libraries(example PRIVATE sluice::${COMPONENT})
