find_package(GTest REQUIRED)

add_custom_target(tests)
add_custom_target(concurrent_tests)

# Test code sees the library's private headers and tests/.
function(sluice_test_settings target)
  sluice_own_target(${target})
  # Optimising assertions would double the build time and test nothing more.
  target_compile_options(${target} PRIVATE -O0)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${target} PRIVATE sluice fmt::fmt GTest::gmock_main)
endfunction()

# One test program, NAME_test. CONCURRENT ones also run under ThreadSanitizer.
function(sluice_test name)
  cmake_parse_arguments(arg "CONCURRENT" "" "SOURCES;LIBRARIES" ${ARGN})
  set(target ${name}_test)
  add_executable(${target} ${arg_SOURCES})
  sluice_test_settings(${target})
  target_link_libraries(${target} PRIVATE ${arg_LIBRARIES})
  add_test(NAME ${name} COMMAND ${target} --gtest_brief=1)
  add_dependencies(tests ${target})
  if(arg_CONCURRENT)
    set_tests_properties(${name} PROPERTIES LABELS concurrent)
    add_dependencies(concurrent_tests ${target})
  endif()
endfunction()

add_subdirectory(support)
add_subdirectory(cli)
add_subdirectory(guard)
add_subdirectory(key)
add_subdirectory(limiter)
add_subdirectory(proxy)
add_subdirectory(redis)
add_subdirectory(rules)
add_subdirectory(signature)
add_subdirectory(store)
