find_package(CLI11 REQUIRED)

add_library(sluice_options OBJECT
  options/admin.cpp options/command_line.cpp options/replay.cpp options/requests.cpp options/rules.cpp
  options/setup.cpp options/store.cpp)
sluice_own_target(sluice_options)
target_link_libraries(sluice_options PRIVATE sluice_server CLI11::CLI11 fmt::fmt)

add_executable(sluice_command
  check.cpp curl_request.cpp deferred.cpp doctor.cpp explain.cpp job.cpp lock.cpp main.cpp serve.cpp sign.cpp)
set_target_properties(sluice_command PROPERTIES OUTPUT_NAME sluice)
sluice_own_target(sluice_command)
target_include_directories(sluice_command PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(sluice_command PRIVATE sluice_options sluice_server fmt::fmt)

add_subdirectory(admin)
add_subdirectory(replay)
add_subdirectory(setup)
