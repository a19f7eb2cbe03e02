target_sources(sluice PRIVATE context.cpp)
