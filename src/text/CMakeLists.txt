target_sources(sluice PRIVATE duration.cpp json.cpp sha256.cpp)
