sluice_test(guard CONCURRENT SOURCES engine_test.cpp lists_test.cpp mutex_test.cpp outcome_test.cpp route_test.cpp)
