add_library(sluice_test_support STATIC
  child_process.cpp http_client.cpp http_message.cpp socket.cpp temp_dir.cpp test_upstream.cpp)
sluice_own_target(sluice_test_support)
target_include_directories(sluice_test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(sluice_test_support PUBLIC Threads::Threads)
