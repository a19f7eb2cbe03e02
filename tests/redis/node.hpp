#pragma once

#include <algorithm>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include <sluice/engine.hpp>

#include "redis/servers.hpp"
#include "support/wait_until.hpp"

namespace sluice::test {

/// An engine on Redis, and what it logs.
class Node {
 public:
  explicit Node(const StoreOptions& store, std::shared_ptr<const Clock> clock = {})
      : engine_({.store = store,
                 .clock = std::move(clock),
                 .log = [this](LogLevel, std::string_view line) {
                   const std::lock_guard lock(mutex_);
                   lines_.emplace_back(line);
                 }}) {}

  Guard guard(const Policy& policy, std::string_view name = "policy") {
    return engine_.guard(name, policy);
  }
  Engine& engine() { return engine_; }

  [[nodiscard]] std::vector<std::string> log() const {
    const std::lock_guard lock(mutex_);
    return lines_;
  }
  /// Waits for a line with these words.
  [[nodiscard]] bool logs(std::string_view words) const {
    const auto has_words = [&](const std::string& line) {
      return line.find(words) != std::string::npos;
    };
    return wait_until([&] { return std::ranges::any_of(log(), has_words); });
  }

 private:
  mutable std::mutex mutex_;
  std::vector<std::string> lines_;
  Engine engine_;
};

/// `count` an hour for each `param.id`, which only Redis can admit.
inline Policy strict(std::int64_t count) {
  return {.limits = {{.key = "param.id", .count = count, .per = std::chrono::hours(1)}},
          .on_store_error = OnStoreError::reject};
}

/// 200, or the status of the refusal.
inline int status(const Guard& guard, std::string_view id = "1") {
  const Permit permit = guard.admit({.ip = "203.0.113.5", .params = {{"id", id}}});
  return permit ? 200 : permit.rejection().status();
}

inline int passes(const Guard& guard, int calls, std::string_view id = "1") {
  int passed = 0;
  for (int i = 0; i < calls; ++i) passed += status(guard, id) == 200;
  return passed;
}

/// A server that tests share, each under its own prefix, and that none may harm.
template <class Servers>
const Servers& shared() {
  static const Servers servers;
  return servers;
}

}  // namespace sluice::test
