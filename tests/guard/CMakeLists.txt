sluice_test(guard CONCURRENT SOURCES engine_test.cpp route_test.cpp)
