find_package(CLI11 REQUIRED)

add_executable(sluice_command check.cpp curl_request.cpp deferred.cpp doctor.cpp explain.cpp job.cpp lock.cpp main.cpp serve.cpp sign.cpp)
set_target_properties(sluice_command PROPERTIES OUTPUT_NAME sluice)
sluice_own_target(sluice_command)
target_include_directories(sluice_command PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(sluice_command PRIVATE sluice_server CLI11::CLI11 fmt::fmt)
# Arguments are parsed once, and optimising CLI11 takes longer than compiling it.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)

install(TARGETS sluice_command)
