add_library(sluice_server STATIC
  defer/deferrals.cpp
  defer/sender.cpp
  http/body_decoder.cpp
  http/head.cpp
  http/head_parser.cpp
  http/head_scanner.cpp
  http/header.cpp
  http/message_writer.cpp
  net/acceptor.cpp
  net/buffer.cpp
  net/endpoint.cpp
  net/event_loop.cpp
  net/mailbox.cpp
  net/socket.cpp
  net/stream.cpp
  net/tls.cpp
  net/wire.cpp
  proxy/admission.cpp
  proxy/body_relay.cpp
  proxy/client_connection.cpp
  proxy/exchange.cpp
  proxy/exchange_attempts.cpp
  proxy/exchange_reply.cpp
  proxy/failure_log.cpp
  proxy/head_rewriter.cpp
  proxy/reply_copy.cpp
  proxy/server.cpp
  proxy/settings.cpp
  proxy/tunnel.cpp
  proxy/upstream_addresses.cpp
  proxy/upstream_call.cpp
  proxy/upstream_pool.cpp
  proxy/worker.cpp
  proxy/worker_context.cpp
  service/service_call.cpp)
sluice_own_target(sluice_server)
target_include_directories(sluice_server PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(sluice_server PUBLIC sluice PRIVATE Boost::headers fmt::fmt OpenSSL::SSL Threads::Threads)

add_subdirectory(admin)
add_subdirectory(dashboard)
add_subdirectory(gateway)
add_subdirectory(live)
add_subdirectory(replay)
add_subdirectory(tokens)
add_subdirectory(cli)
