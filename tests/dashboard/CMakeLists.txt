if(NOT SLUICE_SERVER)
  return()
endif()

add_test(NAME dashboard COMMAND node ${CMAKE_CURRENT_SOURCE_DIR}/dashboard_test.mjs)
set_tests_properties(dashboard PROPERTIES ENVIRONMENT SLUICE_COMMAND=$<TARGET_FILE:sluice_command>)
add_dependencies(tests sluice_command)
