target_sources(sluice PRIVATE calendar.cpp steady_time.cpp)
