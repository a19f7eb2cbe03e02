sluice_test(rule_text SOURCES rule_text_test.cpp LIBRARIES sluice_test_support)

if(NOT SLUICE_SERVER)
  return()
endif()

sluice_test(live CONCURRENT
  SOURCES file_edits_test.cpp process_test.cpp saved_rules_test.cpp shared_edits_test.cpp ../redis/servers.cpp
  LIBRARIES sluice_server sluice_test_support)
add_dependencies(live_test sluice_command)
target_compile_definitions(live_test PRIVATE
  SLUICE_COMMAND="$<TARGET_FILE:sluice_command>" SLUICE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
