#pragma once

#include <filesystem>
#include <mutex>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/core.h>

#include "live/assembly.hpp"
#include "support/http_client.hpp"
#include "support/temp_dir.hpp"
#include "support/test_upstream.hpp"
#include "support/wait_until.hpp"

namespace sluice::server {

inline void PrintTo(const RulesError& error, std::ostream* out) { *out << error.problem; }

}  // namespace sluice::server

namespace sluice::test {

using server::LiveRules;
using server::Revision;
using server::RulesError;

/// One policy, as an edit has it.
inline std::string allowing(int count) {
  return fmt::format("all: {{match: /**, limits: [{{key: global, count: {}, per: 1h}}]}}\n", count);
}

inline std::string rule_file(const TestUpstream& upstream, std::string_view settings,
                             std::string_view policies) {
  return fmt::format("listen: 127.0.0.1:0\nupstream: {}\n{}\npolicies:\n  {}", upstream.url(),
                     settings, policies);
}

inline std::size_t occurrences(std::string_view text, std::string_view part) {
  std::size_t count = 0;
  for (auto at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1))
    ++count;
  return count;
}

/// The limit that a request meets at a port.
inline int limit_at(int port) {
  return std::stoi(fetch(port, "GET /").header("RateLimit-Limit").value_or("0"));
}

inline std::optional<RulesError::Kind> kind_of(const std::optional<RulesError>& error) {
  return error ? std::optional(error->kind) : std::nullopt;
}

/// All of `sluice serve` in this process, with a rule file of its own.
class Site {
 public:
  explicit Site(std::string settings, std::string_view policies = allowing(100))
      : file(files.path() / "rules.yaml"), settings_(std::move(settings)) {
    save(policies);
    restart();
  }

  void save(std::string_view policies) const {
    rename(files.write("next", rule_file(upstream, settings_, policies)), file);
  }
  void stop() { assembly.reset(); }
  void restart() {
    assembly.emplace(file, 1, [this](LogLevel, std::string_view line) {
      const std::lock_guard lock(mutex_);
      log_.append(line) += '\n';
    });
  }

  [[nodiscard]] LiveRules& live() { return assembly->live(); }
  [[nodiscard]] std::string version() { return live().in_force().revision.version; }
  std::optional<RulesError> edit(std::string_view policies, std::string note = "") {
    return live().apply(policies, {version(), std::move(note)});
  }
  [[nodiscard]] int limit() const { return limit_at(assembly->address().port); }
  [[nodiscard]] bool comes_to(int count) {
    return wait_until([&] { return live().in_force().revision.policies == allowing(count); }) &&
           limit() == count;
  }
  [[nodiscard]] std::string log() const {
    const std::lock_guard lock(mutex_);
    return log_;
  }

  const TestUpstream upstream;
  const TempDir files;
  const std::filesystem::path file;

 private:
  std::string settings_;
  mutable std::mutex mutex_;
  std::string log_;

 public:
  std::optional<server::Assembly> assembly;
};

}  // namespace sluice::test
