cmake_minimum_required(VERSION 3.25)
project(sluice VERSION 0.1.0 LANGUAGES CXX
  DESCRIPTION "Rate limits, duplicate guards, locks and signatures for endpoints")

option(SLUICE_SERVER "Build the sluice command" ${PROJECT_IS_TOP_LEVEL})
option(SLUICE_TESTS "Define the tests, examples and benchmarks; none is built by default" OFF)
option(SLUICE_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()

include(cmake/dependencies.cmake)

# Settings for Sluice's own targets, which users of the library do not inherit.
function(sluice_own_target target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  # Another project's -Werror would turn a newer compiler's warnings into errors.
  if(NOT sluice_IS_TOP_LEVEL)
    return()
  endif()
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
    # g++ takes the sources of a unity build for headers.
    $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>
    $<$<BOOL:${SLUICE_WERROR}>:-Werror>)
endfunction()

add_subdirectory(src)
add_subdirectory(adapters)
if(SLUICE_SERVER)
  add_subdirectory(server)
endif()
if(SLUICE_TESTS)
  enable_testing()
  add_subdirectory(tests EXCLUDE_FROM_ALL)
  add_subdirectory(examples EXCLUDE_FROM_ALL)
  add_subdirectory(bench EXCLUDE_FROM_ALL)
endif()

if(CMAKE_UNITY_BUILD)
  include(cmake/unity.cmake)
endif()
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/install.cmake)
endif()
