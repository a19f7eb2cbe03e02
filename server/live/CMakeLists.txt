target_sources(sluice_server PRIVATE
  assembly.cpp file_edits.cpp file_watch.cpp file_writing.cpp records.cpp rule_keeper.cpp saved_rules.cpp
  serve.cpp shared_edits.cpp stage.cpp store_change.cpp)

find_package(ZLIB REQUIRED)
target_link_libraries(sluice_server PRIVATE ZLIB::ZLIB)
