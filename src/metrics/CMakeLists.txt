target_sources(sluice PRIVATE
  counters.cpp log_file.cpp log_line.cpp log_settings.cpp log_writer.cpp prometheus.cpp
  refused_callers.cpp series.cpp)
