sluice_test(signature CONCURRENT
  SOURCES requests.cpp rfc9421_test.cpp settings_test.cpp sha256_params_test.cpp verifier_test.cpp
    webhooks_test.cpp)

if(SLUICE_SERVER)
  sluice_test(signature_process SOURCES process_test.cpp LIBRARIES sluice_test_support)
  add_dependencies(signature_process_test sluice_command)
  target_compile_definitions(signature_process_test PRIVATE
    SLUICE_COMMAND="$<TARGET_FILE:sluice_command>" SLUICE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
endif()
