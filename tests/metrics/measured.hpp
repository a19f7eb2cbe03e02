#pragma once

#include <algorithm>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <sluice/sluice.hpp>

#include "support/temp_dir.hpp"

namespace sluice::test {

/// An engine on a manual clock, with rule files in a directory of their own.
class Measured : public testing::Test {
 protected:
  static constexpr std::string_view ann = "203.0.113.5";
  static constexpr std::string_view bob = "203.0.113.6";

  void load(const std::string& yaml) { engine->load(rules_of(yaml)); }
  Rules rules_of(const std::string& yaml) const {
    return parse_rules("phone_country: 86\n" + yaml, files.path() / "rules.yaml");
  }

  Permit post(std::string_view target, std::string_view peer = ann,
              const std::vector<Field>& headers = {}) const {
    const HttpRequest request{.method = "POST", .target = target, .headers = headers, .peer = peer};
    return engine->route(request).admit(request);
  }

  PolicyMetrics policy(std::string_view name) const {
    const std::vector<PolicyMetrics> policies = engine->metrics().policies;
    const auto found = std::ranges::find(policies, name, &PolicyMetrics::name);
    if (found == policies.end()) throw std::out_of_range("no policy " + std::string(name));
    return *found;
  }

  EngineOptions options() {
    return {.clock = clock, .log = [this](LogLevel, std::string_view line) {
              const std::lock_guard lock(mutex_);
              warnings_.emplace_back(line);
            }};
  }
  std::vector<std::string> warnings() {
    const std::lock_guard lock(mutex_);
    return warnings_;
  }

 private:
  std::mutex mutex_;
  std::vector<std::string> warnings_;

 protected:
  TempDir files;
  std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>();
  std::optional<Engine> engine{options()};
};

/// Without their line breaks.
inline std::vector<std::string> lines_of(std::string_view text) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    lines.emplace_back(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(text.size(), lines.back().size() + 1));
  }
  return lines;
}

}  // namespace sluice::test
