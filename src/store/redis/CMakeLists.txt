set(script "")
foreach(part terms sections pace window ban claim batch)
  file(READ lua/${part}.lua text)
  string(APPEND script "${text}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS lua/${part}.lua)
endforeach()
configure_file(script.cpp.in script.cpp @ONLY)
# The linter reads the script as Redis does, whole.
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/script.lua "${script}")

target_sources(sluice PRIVATE
  ${CMAKE_CURRENT_BINARY_DIR}/script.cpp
  batch.cpp connection.cpp dispatcher.cpp doctor.cpp health.cpp job.cpp keys.cpp link.cpp lock_search.cpp
  notices.cpp redis_store.cpp replication.cpp resp.cpp script_runner.cpp settings.cpp subscriptions.cpp
  topology.cpp worker.cpp)
