target_sources(sluice PRIVATE open.cpp memory/janitor.cpp memory/memory_store.cpp)
