sluice_test(resilience CONCURRENT
  SOURCES breaker_test.cpp cpu_load_test.cpp dependency_test.cpp retry_test.cpp settings_test.cpp
    smooth_limiter_test.cpp smooth_pace_test.cpp
  LIBRARIES sluice_test_support)

sluice_test(adaptive_limit SOURCES adaptive_limit_test.cpp)
# It simulates millions of calls.
target_compile_options(adaptive_limit_test PRIVATE -O1)
