target_sources(sluice PRIVATE callers.cpp description.cpp locks.cpp survey.cpp)
