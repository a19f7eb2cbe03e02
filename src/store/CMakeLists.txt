target_sources(sluice PRIVATE
  open.cpp
  memory/claim_table.cpp memory/memory_store.cpp memory/transaction.cpp
  shared/lease_book.cpp shared/leases.cpp shared/refusal_cache.cpp shared/shared_store.cpp)
add_subdirectory(redis)
