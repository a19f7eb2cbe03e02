sluice_test(key
  SOURCES client_test.cpp expression_test.cpp field_test.cpp json_search_test.cpp jwt_test.cpp
    keys.cpp param_test.cpp value_test.cpp
  LIBRARIES OpenSSL::Crypto nlohmann_json::nlohmann_json)
sluice_test(key_lookup CONCURRENT SOURCES keys.cpp lookup_test.cpp LIBRARIES sluice_test_support)
