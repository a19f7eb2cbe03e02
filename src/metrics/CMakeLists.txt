target_sources(sluice PRIVATE prometheus.cpp)
