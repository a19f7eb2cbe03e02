#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sluice/clock.hpp>
#include <sluice/decision_log.hpp>
#include <sluice/listeners.hpp>
#include <sluice/policy.hpp>
#include <sluice/signature.hpp>
#include <sluice/store.hpp>
#include <sluice/user.hpp>

namespace sluice {

/// The headers that tell a client its quota.
enum class QuotaHeaders {
  /// `RateLimit-Limit`, `RateLimit-Remaining` and `RateLimit-Reset`.
  ratelimit,
  /// The same three with an `X-` prefix.
  x_ratelimit,
  /// `RateLimit` and `RateLimit-Policy`, as in draft 10 of the IETF's RateLimit fields.
  structured,
  none,
};

/// How long the proxy waits for clients.
struct Timeouts {
  /// For a request's whole head, from its first byte.
  Duration header = std::chrono::seconds(10);
  /// For more of a request's body, or for the client to take more of a reply.
  Duration body = std::chrono::seconds(30);
  /// For the next request on an open connection.
  Duration idle = std::chrono::seconds(75);
  /// For requests in flight at a stop.
  Duration drain = std::chrono::seconds(30);
};

/// A rule file. Members that `EngineOptions` also has override the engine's where they are set.
struct Rules {
  /// Such as "127.0.0.1:8080". Only the proxy needs it.
  std::string listen{};
  /// For `listen`.
  std::optional<Tls> tls{};
  std::optional<Upstream> upstream{};
  std::optional<std::vector<std::string>> trusted_proxies{};
  std::optional<std::string> client_ip_header{};
  std::optional<int> phone_country{};
  /// The most bytes of a body that a rule must read. Other bodies stream, unbounded.
  std::size_t max_body = std::size_t{1} << 20;
  std::optional<StoreOptions> store{};
  std::optional<UserSource> user{};
  std::optional<Apps> apps{};
  std::optional<Refusal> refusal{};
  QuotaHeaders quota_headers = QuotaHeaders::ratelimit;
  /// Origins whose pages may read refusals and quota headers, or "*" for all without credentials.
  std::vector<std::string> cors_origins{};
  Timeouts timeouts{};
  std::optional<Admin> admin{};
  std::optional<Gateway> gateway{};
  std::optional<TokenService> token_service{};
  std::optional<DecisionLog> decision_log{};
  std::map<std::string, Policy> policies{};
};

/// What a rule file is checked against.
struct RulesContext {
  /// Whether there must be something to serve: `listen` and `upstream`, a `gateway` or a
  /// `token_service`.
  bool serving = false;
  /// The names in `EngineOptions::fields`.
  std::vector<std::string> fields{};
  /// Whether the program supplies `user` itself, so that the file needs no source.
  bool program_supplies_user = false;
};

/// Reads and checks a rule file. Throws `ConfigError` with "file:line", the cause and the remedy.
[[nodiscard]] Rules read_rules(const std::filesystem::path& file, const RulesContext& context = {});

/// The same for YAML text. `file` names it in errors, and secret files are found beside it.
[[nodiscard]] Rules parse_rules(std::string_view yaml, const std::filesystem::path& file = "rules",
                                const RulesContext& context = {});

/// A host, without the brackets of an IPv6 address, and a port.
struct HostPort {
  std::string host{};
  int port = 0;
};

/// Each field of `rules` that names a port to listen on, such as "admin.listen", with its value.
[[nodiscard]] std::vector<std::pair<std::string, std::string>> listeners_of(const Rules& rules);
/// Where `Rules::listen` points; port 0 is any free one. Throws `ConfigError`.
[[nodiscard]] HostPort listen_address(std::string_view listen);
/// Where `Upstream::url` points. Throws `ConfigError`.
[[nodiscard]] HostPort upstream_address(std::string_view url);

}  // namespace sluice
