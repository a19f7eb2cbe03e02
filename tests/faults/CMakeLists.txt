# These start real servers and wait for real failovers, which sanitizers would only make longer.
if(NOT SLUICE_SERVER OR NOT CMAKE_BUILD_TYPE STREQUAL Release)
  return()
endif()

add_test(NAME faults COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/run.py)
add_test(NAME soak COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/soak.py --seconds 15)
set_tests_properties(faults soak PROPERTIES ENVIRONMENT SLUICE_COMMAND=$<TARGET_FILE:sluice_command>)
add_dependencies(tests sluice_command)
