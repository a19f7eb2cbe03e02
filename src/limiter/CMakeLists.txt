target_sources(sluice PRIVATE limiter.cpp)
