add_executable(demo_service demo/service.cpp)
sluice_own_target(demo_service)
target_link_libraries(demo_service PRIVATE Threads::Threads)

# A project of its own, built here too so that the warnings and linters see it.
add_executable(library_example library/main.cpp)
sluice_own_target(library_example)
target_link_libraries(library_example PRIVATE sluice)

add_subdirectory(adapters)
