sluice_test(metrics CONCURRENT
  SOURCES counts_test.cpp log_faults_test.cpp log_test.cpp prometheus_test.cpp refused_callers_test.cpp
    store_test.cpp ../redis/servers.cpp
  LIBRARIES sluice_test_support)
target_compile_definitions(metrics_test PRIVATE SLUICE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
