target_sources(sluice PRIVATE background.cpp chore.cpp event_loop.cpp scheduler.cpp)
