include(${CMAKE_CURRENT_LIST_DIR}/sluice-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/adapters.cmake)

foreach(sluice_component IN LISTS sluice_FIND_COMPONENTS)
  sluice_find_adapter(${sluice_component})
  set(sluice_${sluice_component}_FOUND FALSE)
  if(TARGET sluice::${sluice_component})
    set(sluice_${sluice_component}_FOUND TRUE)
  elseif(sluice_FIND_REQUIRED_${sluice_component})
    set(sluice_FOUND FALSE)
    string(CONCAT sluice_NOT_FOUND_MESSAGE
      "The component ${sluice_component} is unknown, or its framework was not found. "
      "asio and beast need Boost 1.81, httplib needs cpp-httplib and pkg-config, grpc needs gRPC with its "
      "C++ plugin and Protobuf, drogon needs Drogon, and crow needs Crow.")
  endif()
endforeach()
unset(sluice_component)
