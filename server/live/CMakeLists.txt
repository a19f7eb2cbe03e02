target_sources(sluice_server PRIVATE serve.cpp)
