sluice_test(callers CONCURRENT
  SOURCES ban_test.cpp callers_test.cpp nodes_test.cpp ../redis/servers.cpp
  LIBRARIES sluice_test_support)
target_compile_definitions(callers_test PRIVATE SLUICE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

if(SLUICE_SERVER)
  sluice_test(admin CONCURRENT
    SOURCES api_test.cpp commands_test.cpp incident_test.cpp service_test.cpp ../redis/servers.cpp
    LIBRARIES sluice_server sluice_test_support nlohmann_json::nlohmann_json yaml-cpp)
  target_compile_definitions(admin_test PRIVATE SLUICE_COMMAND="$<TARGET_FILE:sluice_command>")
  add_dependencies(admin_test sluice_command)
endif()
