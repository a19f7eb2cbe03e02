if(NOT SLUICE_SERVER)
  return()
endif()

sluice_test(frameworks
  SOURCES readings_test.cpp spellings.cpp spring_guide_test.cpp
  LIBRARIES proxy_fixture)
target_compile_definitions(frameworks_test PRIVATE SLUICE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
