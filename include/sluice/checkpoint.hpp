#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include <sluice/engine.hpp>

namespace sluice {

namespace detail {
struct Ruleset;
}

/// What a framework's adapter enforces: an engine's rules, or one policy. Thread-safe and cheap to
/// copy.
class Checkpoint {
 public:
  /// Whichever rules are in force at each request. `engine` must outlive the checkpoint.
  Checkpoint(const Engine& engine) : engine_(&engine) {}
  Checkpoint(const Engine&&) = delete;

  /// One policy for every request that comes this way; `match` only names the values of `path.NAME`
  /// and `route`. It keeps the settings that the engine has now, such as `trusted_proxies` and
  /// `refusal`, so declare it after `Engine::load`. Throws `ConfigError`.
  Checkpoint(Engine& engine, std::string_view name, const Policy& policy);

  /// Matches a request, as `Engine::route` does.
  [[nodiscard]] Route route(const HttpRequest& request) const;

 private:
  const Engine* engine_ = nullptr;
  /// The engine's metrics list a policy while it has a guard.
  std::optional<Guard> guard_;
  std::shared_ptr<const detail::Ruleset> own_rules_;
};

}  // namespace sluice
