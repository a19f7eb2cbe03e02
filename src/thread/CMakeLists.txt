target_sources(sluice PRIVATE background.cpp)
