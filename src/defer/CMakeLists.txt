file(READ backlog.lua script)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS backlog.lua)
configure_file(script.cpp.in script.cpp @ONLY)

target_sources(sluice PRIVATE
  ${CMAKE_CURRENT_BINARY_DIR}/script.cpp
  backlog.cpp courier.cpp deferred_calls.cpp deferrer.cpp limit_keys.cpp
  seal.cpp stored_call.cpp)
