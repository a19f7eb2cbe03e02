# The contract suite is compiled once, and each store's program instantiates it.
add_library(store_contract OBJECT abuse_contract_test.cpp claim_contract_test.cpp contract_test.cpp
  queue_contract_test.cpp)
sluice_test_settings(store_contract)

sluice_test(store CONCURRENT SOURCES memory_test.cpp refund_test.cpp shared_test.cpp LIBRARIES store_contract)
