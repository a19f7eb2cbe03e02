if(NOT SLUICE_SERVER)
  return()
endif()

# Defined in every preset, so that the linter sees it. Only the fuzz preset can link it.
add_executable(fuzz admin.cpp files.cpp http.cpp logs.cpp main.cpp requests.cpp services.cpp state.cpp)
sluice_own_target(fuzz)
target_include_directories(fuzz PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(fuzz PRIVATE SLUICE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(fuzz PRIVATE sluice_replay sluice_server sluice_test_support fmt::fmt Boost::headers nlohmann_json::nlohmann_json
  simdjson::simdjson)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
