target_sources(sluice PRIVATE checkpoint.cpp passage.cpp passage_body.cpp)
include(${PROJECT_SOURCE_DIR}/cmake/adapters.cmake)
foreach(name asio beast crow drogon grpc httplib)
  sluice_find_adapter(${name} GLOBAL)
endforeach()

# The service that the gRPC example, tests and benchmark share. Its code is generated now rather than
# in the build, so that the linter finds its headers, and is left out of what the linter reads.
if(SLUICE_TESTS AND TARGET sluice::grpc)
  find_program(SLUICE_PROTOC protoc REQUIRED)
  set(proto ${PROJECT_SOURCE_DIR}/examples/adapters/shop.proto)
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${proto})
  if(${proto} IS_NEWER_THAN ${generated}/shop.grpc.pb.cc)
    file(MAKE_DIRECTORY ${generated})
    execute_process(
      COMMAND ${SLUICE_PROTOC} -I ${PROJECT_SOURCE_DIR}/examples/adapters --cpp_out=${generated}
        --grpc_out=${generated} --plugin=protoc-gen-grpc=${SLUICE_GRPC_PLUGIN} ${proto}
      COMMAND_ERROR_IS_FATAL ANY)
  endif()
  add_library(shop_service STATIC EXCLUDE_FROM_ALL ${generated}/shop.pb.cc ${generated}/shop.grpc.pb.cc)
  set_target_properties(shop_service PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_include_directories(shop_service SYSTEM PUBLIC ${generated})
  target_link_libraries(shop_service PUBLIC sluice::grpc)
endif()
