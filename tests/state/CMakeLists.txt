sluice_test(state CONCURRENT
  SOURCES crash_test.cpp disk_test.cpp failing_store_test.cpp restart_test.cpp settings_test.cpp shard_test.cpp
  LIBRARIES sluice_test_support)
target_compile_definitions(state_test PRIVATE SLUICE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

if(SLUICE_SERVER)
  sluice_test(state_process SOURCES process_test.cpp LIBRARIES sluice_test_support)
  add_dependencies(state_process_test sluice_command)
  target_compile_definitions(state_process_test PRIVATE SLUICE_COMMAND="$<TARGET_FILE:sluice_command>")
endif()
