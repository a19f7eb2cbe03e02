# What the library is built with. The server's folders find what only they need.

# A project that includes Sluice may have built TARGET itself.
macro(sluice_require target)
  if(NOT TARGET ${target})
    find_package(${ARGN} REQUIRED)
  endif()
endmacro()

sluice_require(Threads::Threads Threads)
sluice_require(Boost::headers Boost 1.81 CONFIG)
sluice_require(OpenSSL::SSL OpenSSL 3)
sluice_require(fmt::fmt fmt)
sluice_require(nlohmann_json::nlohmann_json nlohmann_json)
sluice_require(simdjson::simdjson simdjson)
sluice_require(yaml-cpp yaml-cpp)
find_library(SLUICE_CCTZ cctz REQUIRED DOC "From the package libcctz-dev")
find_path(SLUICE_HIGHWAYHASH highwayhash/sip_hash.h REQUIRED DOC "From the package libhighwayhash-dev")
find_package(PkgConfig REQUIRED)
pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)
