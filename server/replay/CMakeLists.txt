find_package(ZLIB REQUIRED)

add_library(sluice_replay STATIC
  horizon.cpp html_report.cpp json_line.cpp json_report.cpp limit_tally.cpp line_parser.cpp line_reader.cpp
  log_file.cpp merge.cpp packed_request.cpp plots.cpp replay.cpp table_report.cpp tally.cpp text_line.cpp
  threshold.cpp timestamp.cpp wording.cpp)
sluice_own_target(sluice_replay)
# For the same reason as in the library.
target_compile_options(sluice_replay PRIVATE -fno-tree-slp-vectorize)
target_include_directories(sluice_replay PUBLIC ${PROJECT_SOURCE_DIR}/server PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(sluice_replay PUBLIC sluice
  PRIVATE Boost::headers fmt::fmt simdjson::simdjson Threads::Threads ZLIB::ZLIB)
