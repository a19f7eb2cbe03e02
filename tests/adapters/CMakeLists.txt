# The scenarios include no framework. Each program adds the hosts that they run against.
add_library(adapter_scenarios OBJECT http_scenarios.cpp scenario.cpp scenarios.cpp ../redis/servers.cpp)
sluice_test_settings(adapter_scenarios)
target_link_libraries(adapter_scenarios PUBLIC sluice_test_support)

if(SLUICE_SERVER)
  sluice_test(adapters_proxy SOURCES proxy_test.cpp LIBRARIES adapter_scenarios sluice_server)
endif()
sluice_test(adapters_beast CONCURRENT
  SOURCES asio_test.cpp beast_test.cpp checkpoint_test.cpp LIBRARIES adapter_scenarios sluice::beast)

foreach(name crow drogon grpc httplib)
  if(TARGET sluice::${name})
    sluice_test(adapters_${name} SOURCES ${name}_test.cpp LIBRARIES adapter_scenarios sluice::${name})
  else()
    add_test(NAME adapters_${name} COMMAND ${CMAKE_COMMAND} -E echo "CMake did not find ${name}")
    set_tests_properties(adapters_${name} PROPERTIES SKIP_REGULAR_EXPRESSION "did not find")
  endif()
endforeach()
if(TARGET adapters_grpc_test)
  target_link_libraries(adapters_grpc_test PRIVATE shop_service)
endif()
