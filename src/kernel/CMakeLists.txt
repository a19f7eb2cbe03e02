target_sources(sluice PRIVATE rule.cpp)
