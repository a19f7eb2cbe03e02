# Nothing here depends on how the library is built, so the sanitizers' presets do not repeat it.
if(NOT SLUICE_SERVER OR NOT CMAKE_BUILD_TYPE STREQUAL Release)
  return()
endif()

set(includes "")
set(absent "")
foreach(name beast crow drogon grpc httplib)
  if(TARGET sluice::${name})
    list(APPEND includes "$<TARGET_PROPERTY:sluice::${name},INTERFACE_INCLUDE_DIRECTORIES>")
  else()
    list(APPEND absent ${name})
  endif()
endforeach()
if(TARGET shop_service)
  list(APPEND includes "$<TARGET_PROPERTY:shop_service,INTERFACE_INCLUDE_DIRECTORIES>")
endif()

add_test(NAME docs
  COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/docs_test.py $<TARGET_FILE:sluice_command>
    ${CMAKE_CXX_COMPILER} --include "$<REMOVE_DUPLICATES:${includes}>" --absent ${absent}
  COMMAND_EXPAND_LISTS)
add_dependencies(tests sluice_command)
