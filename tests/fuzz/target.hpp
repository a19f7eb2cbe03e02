#pragma once

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/engine.hpp>

namespace sluice::fuzz {

/// One reader of outside bytes.
struct Target {
  std::string name;
  std::function<void(std::string_view input)> run;
  /// Valid inputs to start from.
  std::vector<std::string> seeds;
};

std::vector<Target> http_targets();
std::vector<Target> request_targets();
std::vector<Target> service_targets();
std::vector<Target> file_targets();
std::vector<Target> log_targets();
std::vector<Target> state_targets();
std::vector<Target> admin_targets();

/// Stops the fuzzer, which then saves the input.
inline void require(bool holds, const char* promise) {
  if (holds) return;
  std::fprintf(stderr, "broken: %s\n", promise);
  std::abort();
}

/// Silent, on a clock that stands still.
inline Engine quiet_engine() {
  return Engine({.clock = std::make_shared<ManualClock>(), .log = [](auto...) {}});
}

inline Engine engine_for(std::string_view rules) {
  Engine engine = quiet_engine();
  engine.load(parse_rules(rules));
  return engine;
}

}  // namespace sluice::fuzz
