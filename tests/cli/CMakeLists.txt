if(NOT SLUICE_SERVER)
  return()
endif()

sluice_test(cli SOURCES commands_test.cpp demo_test.cpp LIBRARIES sluice_test_support)
add_dependencies(cli_test sluice_command demo_service)
target_compile_definitions(cli_test PRIVATE
  SLUICE_BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}" SLUICE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# A library built with sanitizers cannot be linked into a plain program.
if(CMAKE_BUILD_TYPE STREQUAL Release)
  add_test(NAME installed_package
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/installed_package.sh ${PROJECT_BINARY_DIR} ${PROJECT_SOURCE_DIR}/examples/library)
endif()
