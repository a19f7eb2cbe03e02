if(NOT SLUICE_SERVER)
  return()
endif()

add_library(proxy_fixture STATIC proxy_fixture.cpp)
sluice_test_settings(proxy_fixture)
target_link_libraries(proxy_fixture PUBLIC sluice_server sluice_test_support)

sluice_test(proxy CONCURRENT
  SOURCES bad_input_test.cpp headers_test.cpp lifecycle_test.cpp limits_test.cpp messages_test.cpp
    fallback_test.cpp permits_test.cpp resilience_test.cpp service_test.cpp tls_test.cpp
    streaming_test.cpp upstream_test.cpp
  LIBRARIES proxy_fixture)

sluice_test(proxy_process SOURCES process_test.cpp LIBRARIES sluice_test_support)
add_dependencies(proxy_process_test sluice_command)
target_compile_definitions(proxy_process_test PRIVATE SLUICE_COMMAND="$<TARGET_FILE:sluice_command>")
