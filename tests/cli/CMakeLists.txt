if(NOT SLUICE_SERVER)
  return()
endif()

sluice_test(cli SOURCES commands_test.cpp demo_test.cpp LIBRARIES sluice_test_support)
add_dependencies(cli_test sluice_command demo_service)
target_compile_definitions(cli_test PRIVATE
  SLUICE_BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}" SLUICE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
