if(NOT SLUICE_SERVER)
  return()
endif()

sluice_test(init SOURCES init_test.cpp LIBRARIES sluice_test_support)
add_dependencies(init_test sluice_command)
target_compile_definitions(init_test PRIVATE SLUICE_COMMAND="$<TARGET_FILE:sluice_command>")

add_test(NAME manuals COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/manuals.sh ${PROJECT_BINARY_DIR})

# A library built with sanitizers cannot be linked into a plain program, and the schema's test
# starts the command too often for them.
if(CMAKE_BUILD_TYPE STREQUAL Release)
  add_test(NAME schema COMMAND /usr/bin/python3 ${CMAKE_CURRENT_SOURCE_DIR}/schema_test.py)
  set_tests_properties(schema PROPERTIES ENVIRONMENT SLUICE_COMMAND=$<TARGET_FILE:sluice_command>)
  foreach(name deb fetched installed)
    add_test(NAME package_${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${name}.sh ${PROJECT_BINARY_DIR})
  endforeach()
  add_dependencies(tests demo_service)
endif()
