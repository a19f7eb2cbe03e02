sluice_test(store CONCURRENT SOURCES contract_test.cpp memory_test.cpp)
