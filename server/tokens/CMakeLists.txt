pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET GLOBAL libnghttp2)
find_path(SLUICE_PROTOZERO protozero/pbf_reader.hpp REQUIRED DOC "From the package libprotozero-dev")

target_sources(sluice_server PRIVATE
  block.cpp calls.cpp catalogue.cpp json_input.cpp leases.cpp node_mail.cpp operations.cpp relay.cpp
  replies.cpp token_service.cpp
  envoy/grpc_connection.cpp envoy/grpc_server.cpp envoy/messages.cpp envoy/rate_limits.cpp)
target_include_directories(sluice_server SYSTEM PRIVATE ${SLUICE_PROTOZERO})
target_link_libraries(sluice_server PRIVATE PkgConfig::nghttp2 simdjson::simdjson)
