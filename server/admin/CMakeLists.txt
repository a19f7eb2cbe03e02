file(READ openapi.yaml openapi)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS openapi.yaml)
configure_file(openapi.cpp.in openapi.cpp @ONLY)

target_sources(sluice_server PRIVATE
  ${CMAKE_CURRENT_BINARY_DIR}/openapi.cpp
  admin_service.cpp api.cpp callers_api.cpp figures.cpp rules_api.cpp status_api.cpp work_queue.cpp)
target_link_libraries(sluice_server PRIVATE nlohmann_json::nlohmann_json)
