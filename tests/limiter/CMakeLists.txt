sluice_test(limiter CONCURRENT SOURCES limiter_test.cpp property_test.cpp)
