target_sources(sluice PRIVATE
  adaptive_limit.cpp breaker.cpp cpu_load.cpp dependency.cpp dependency_async.cpp
  dependency_call.cpp outbound.cpp retrier.cpp smooth_limiter.cpp smooth_pace.cpp timers.cpp)
