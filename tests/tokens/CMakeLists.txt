if(NOT SLUICE_SERVER)
  return()
endif()

sluice_test(tokens CONCURRENT
  SOURCES acquire_test.cpp admit_test.cpp documented_test.cpp envoy_test.cpp http2_test.cpp leases_test.cpp
    nodes_test.cpp token_node.cpp ../redis/servers.cpp
  LIBRARIES sluice_server sluice_test_support)
target_compile_definitions(tokens_test PRIVATE SLUICE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
