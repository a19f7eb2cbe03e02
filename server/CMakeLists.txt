add_library(sluice_server STATIC proxy/serve.hpp)
set_target_properties(sluice_server PROPERTIES LINKER_LANGUAGE CXX)
sluice_own_target(sluice_server)
target_include_directories(sluice_server PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(sluice_server PUBLIC sluice PRIVATE Boost::headers fmt::fmt Threads::Threads)

add_subdirectory(cli)
