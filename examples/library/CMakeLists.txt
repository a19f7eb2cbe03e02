# With Sluice installed:    cmake -B build -DCMAKE_PREFIX_PATH=WHERE_IT_IS && cmake --build build
# From its git repository:  cmake -B build -DSLUICE_URL=URL -DSLUICE_TAG=TAG && cmake --build build
cmake_minimum_required(VERSION 3.25)
project(library_example LANGUAGES CXX)

if(SLUICE_URL)
  include(FetchContent)
  FetchContent_Declare(sluice GIT_REPOSITORY ${SLUICE_URL} GIT_TAG ${SLUICE_TAG})
  FetchContent_MakeAvailable(sluice)
else()
  find_package(sluice REQUIRED)
endif()

add_executable(library_example main.cpp)
target_compile_options(library_example PRIVATE -Wall -Wextra -Werror)
target_link_libraries(library_example PRIVATE sluice::sluice)
