# Defines sluice::NAME for each framework that is found. The adapters are headers, so an installed
# package can include this file too, and offer whichever its user has.
# A framework's target that the project already has is preferred to a search.
function(sluice_adapter name)
  add_library(sluice::${name} INTERFACE IMPORTED GLOBAL)
  target_link_libraries(sluice::${name} INTERFACE sluice::sluice ${ARGN})
endfunction()

# In a function, so that the searches leave no variables behind.
function(sluice_find_adapters)
  sluice_adapter(asio Boost::headers Threads::Threads)
  sluice_adapter(beast sluice::asio)

  if(TARGET httplib::httplib)
    sluice_adapter(httplib httplib::httplib)
  else()
    pkg_check_modules(sluice_httplib QUIET IMPORTED_TARGET cpp-httplib)
    if(sluice_httplib_FOUND)
      sluice_adapter(httplib PkgConfig::sluice_httplib)
    endif()
  endif()

  # Without its plugin, gRPC's package file stops CMake even when it is asked quietly.
  find_program(SLUICE_GRPC_PLUGIN grpc_cpp_plugin)
  if(SLUICE_GRPC_PLUGIN AND NOT TARGET gRPC::grpc++)
    find_package(gRPC CONFIG QUIET)
  endif()
  if(TARGET gRPC::grpc++ AND TARGET protobuf::libprotobuf)
    sluice_adapter(grpc gRPC::grpc++ protobuf::libprotobuf)
  endif()

  foreach(package Drogon Crow)
    if(NOT TARGET ${package}::${package})
      find_package(${package} CONFIG QUIET)
    endif()
    if(TARGET ${package}::${package})
      string(TOLOWER ${package} name)
      sluice_adapter(${name} ${package}::${package})
    endif()
  endforeach()
endfunction()

if(NOT TARGET sluice::asio)
  sluice_find_adapters()
endif()
