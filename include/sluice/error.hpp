#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace sluice {

/// A mistake in a limit, a policy or a rule file. `what()` gives the place, the cause and the
/// remedy.
class ConfigError : public std::runtime_error {
 public:
  ConfigError(std::string where, std::string problem)
      : std::runtime_error(where.empty() ? problem : where + ": " + problem),
        where_(std::move(where)),
        problem_(std::move(problem)) {}

  /// A field such as "policies.sms.limits[0].count", or "file:line" for a rule file.
  [[nodiscard]] const std::string& where() const { return where_; }
  /// The cause and the remedy.
  [[nodiscard]] const std::string& problem() const { return problem_; }

 private:
  std::string where_;
  std::string problem_;
};

}  // namespace sluice
