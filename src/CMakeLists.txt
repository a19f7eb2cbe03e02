add_library(sluice version.cpp)
add_library(sluice::sluice ALIAS sluice)
sluice_own_target(sluice)
set_target_properties(sluice PROPERTIES POSITION_INDEPENDENT_CODE ON)
# Merging neighbouring fields into vector moves stalls on those that were just stored one by one.
target_compile_options(sluice PRIVATE -fno-semantic-interposition -fno-tree-slp-vectorize)
target_include_directories(sluice
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(sluice PRIVATE
  Boost::headers fmt::fmt OpenSSL::SSL PkgConfig::hiredis PkgConfig::utf8proc simdjson::simdjson
  sluice::cctz Threads::Threads yaml-cpp)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS SLUICE_VERSION="${PROJECT_VERSION}")

add_subdirectory(board)
add_subdirectory(callers)
add_subdirectory(defer)
add_subdirectory(guard)
add_subdirectory(kernel)
add_subdirectory(key)
add_subdirectory(limiter)
add_subdirectory(metrics)
add_subdirectory(resilience)
add_subdirectory(rules)
add_subdirectory(signature)
add_subdirectory(store)
add_subdirectory(text)
add_subdirectory(thread)
add_subdirectory(time)
add_subdirectory(tls)
