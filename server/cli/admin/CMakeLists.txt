target_sources(sluice_command PRIVATE callers.cpp client.cpp locks.cpp rules.cpp target.cpp wording.cpp)
target_link_libraries(sluice_command PRIVATE nlohmann_json::nlohmann_json OpenSSL::SSL Boost::headers)
