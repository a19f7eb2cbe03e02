if(NOT SLUICE_SERVER)
  return()
endif()

sluice_test(gateway CONCURRENT
  SOURCES endpoint_test.cpp gateways_test.cpp
  LIBRARIES sluice_server sluice_test_support)
target_compile_definitions(gateway_test PRIVATE SLUICE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# A test of its own, so that CTest shows when it is skipped.
set_tests_properties(gateway PROPERTIES ENVIRONMENT GTEST_FILTER=-*traefik*)
add_test(NAME gateway_traefik COMMAND gateway_test --gtest_filter=*traefik*)
set_tests_properties(gateway_traefik PROPERTIES SKIP_REGULAR_EXPRESSION "traefik is not on PATH")
