target_sources(sluice_server PRIVATE
  assembly.cpp file_edits.cpp file_watch.cpp file_writing.cpp records.cpp rule_keeper.cpp saved_rules.cpp
  serve.cpp shared_edits.cpp stage.cpp)
