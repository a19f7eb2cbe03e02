sluice_test(redis CONCURRENT
  SOURCES access_test.cpp claims_test.cpp contract_test.cpp defer_test.cpp failure_test.cpp servers.cpp storage_test.cpp topology_test.cpp
  LIBRARIES store_contract sluice_test_support)
target_compile_definitions(redis_test PRIVATE SLUICE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

if(SLUICE_SERVER)
  target_sources(redis_test PRIVATE command_test.cpp defer_proxy_test.cpp lock_command_test.cpp)
  target_compile_definitions(redis_test PRIVATE SLUICE_COMMAND="$<TARGET_FILE:sluice_command>")
  add_dependencies(redis_test sluice_command)

  sluice_test(redis_proxies CONCURRENT
    SOURCES proxies_test.cpp servers.cpp ../proxy/proxy_fixture.cpp
    LIBRARIES sluice_server sluice_test_support)
endif()
