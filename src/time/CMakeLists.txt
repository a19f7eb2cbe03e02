target_sources(sluice PRIVATE steady_time.cpp)
