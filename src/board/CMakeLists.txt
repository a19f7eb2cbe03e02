file(READ board.lua script)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS board.lua)
configure_file(script.cpp.in script.cpp @ONLY)

target_sources(sluice PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/script.cpp board.cpp)
