#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/call.hpp>
#include <sluice/clock.hpp>
#include <sluice/guard.hpp>
#include <sluice/http.hpp>
#include <sluice/log.hpp>
#include <sluice/metrics.hpp>
#include <sluice/mutex.hpp>
#include <sluice/policy.hpp>
#include <sluice/route.hpp>
#include <sluice/rules.hpp>
#include <sluice/signature.hpp>
#include <sluice/store.hpp>
#include <sluice/user.hpp>

namespace sluice {

namespace detail {
struct EngineAccess;
}

struct EngineOptions {
  StoreOptions store{};
  /// Addresses and ranges whose forwarding headers are believed.
  std::vector<std::string> trusted_proxies{};
  /// The header in which a trusted proxy names the client.
  std::string client_ip_header = "X-Forwarded-For";
  /// The calling code that `phone()` gives a number written without one.
  std::optional<int> phone_country{};
  UserSource user{};
  Apps apps{};
  /// Key fields of the program's own, by name.
  std::map<std::string, FieldReader> fields{};
  /// The system's if unset.
  std::shared_ptr<const Clock> clock{};
  /// Standard error if unset.
  LogSink log{};
  DecisionCallback on_decision{};
};

/// Owns a store, and makes guards and routes that count in it. Thread-safe.
class Engine {
 public:
  /// Throws `ConfigError`.
  explicit Engine(EngineOptions options = {});
  Engine(Engine&&) noexcept;
  Engine& operator=(Engine&&) noexcept;
  ~Engine();

  /// Declares a policy. Guards of one name share the counts of the limits that they have in common.
  /// Throws `ConfigError`.
  [[nodiscard]] Guard guard(std::string_view name, const Policy& policy);
  /// A policy of the rules in force now. Throws `ConfigError` if there is none of that name.
  [[nodiscard]] Guard guard(std::string_view name) const;

  /// The lock of this name, which policies' locks of that name share. Throws `ConfigError`.
  [[nodiscard]] Mutex mutex(std::string_view name, const MutexOptions& options = {});

  /// Puts rules in force for `route`, in place of any earlier ones, and keeps what was spent.
  /// Throws `ConfigError` and changes nothing if they are invalid, if they name another store
  /// than one that is already in use, or if their `decision_log` cannot be opened.
  void load(const Rules& rules);
  /// Matches a request, whose body need not have arrived, against the rules in force.
  [[nodiscard]] Route route(const HttpRequest& request) const;

  [[nodiscard]] StoreStats stats() const;
  /// Holds up no decision, and asks Redis nothing.
  [[nodiscard]] Metrics metrics() const;

 private:
  friend struct detail::EngineAccess;
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace sluice
