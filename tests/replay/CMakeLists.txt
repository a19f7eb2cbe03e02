if(NOT SLUICE_SERVER)
  return()
endif()

find_package(ZLIB REQUIRED)
sluice_test(replay CONCURRENT
  SOURCES command_test.cpp decisions_test.cpp files_test.cpp formats_test.cpp gaps_test.cpp order_test.cpp
    threshold_test.cpp writers_test.cpp
  LIBRARIES Boost::headers simdjson::simdjson sluice_replay sluice_test_support ZLIB::ZLIB)
add_dependencies(replay_test sluice_command)
target_compile_definitions(replay_test PRIVATE SLUICE_BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
