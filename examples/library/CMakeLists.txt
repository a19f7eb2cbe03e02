# cmake -S . -B build -DCMAKE_PREFIX_PATH=WHERE_SLUICE_IS_INSTALLED && cmake --build build
cmake_minimum_required(VERSION 3.25)
project(library_example LANGUAGES CXX)

find_package(sluice REQUIRED)

add_executable(library_example main.cpp)
target_compile_options(library_example PRIVATE -Wall -Wextra -Werror)
target_link_libraries(library_example PRIVATE sluice::sluice)
