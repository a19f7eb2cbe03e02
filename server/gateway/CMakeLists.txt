target_sources(sluice_server PRIVATE gateway_service.cpp original_request.cpp packed_reply.cpp)
