target_sources(sluice PRIVATE
  open.cpp
  file/file.cpp file/keeper.cpp file/moment.cpp file/nonce_watch.cpp file/snapshot.cpp file/state_file.cpp
  memory/catalog.cpp memory/claim_table.cpp memory/memory_store.cpp memory/transaction.cpp
  shared/corrections.cpp shared/lease_book.cpp shared/leases.cpp shared/refusal_cache.cpp
  shared/shared_store.cpp)
add_subdirectory(redis)
