#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sluice/checkpoint.hpp>

#include "support/http_client.hpp"

namespace sluice::test {

/// What a handler found.
struct AppRequest {
  std::string method{};
  std::string target{};
  std::string body{};
  /// The parameter of that name, if the framework reads parameters.
  std::string mobile{};
  std::int64_t fence = 0;
  std::string app{};
};

struct AppReply {
  int status = 200;
  /// Always sent as `application/json`.
  std::string body = R"({"code":0,"text":"done"})";
  std::vector<std::pair<std::string, std::string>> headers{};
};

/// The handler of every route. It may throw.
using App = std::function<AppReply(const AppRequest&)>;

struct Site {
  /// Loaded in `shared_engine()`.
  Rules rules;
  Checkpoint checkpoint;
  App app;
};

/// The one path that every host serves, gRPC too.
inline constexpr std::string_view order_line = "POST /shop.Shop/Order";

/// A server on a loopback port, which stops when it is destroyed.
class Running {
 public:
  virtual ~Running() = default;

  [[nodiscard]] virtual int port() const = 0;
  /// Sends `order_line`. A host that does not speak HTTP translates the request and the reply.
  virtual HttpMessage order(std::string_view json, const std::string& headers) {
    return fetch(port(), order_line, "Content-Type: application/json\r\n" + headers, json);
  }
};

/// One way to put Sluice before a handler.
struct Host {
  std::string name{};
  std::function<std::unique_ptr<Running>(const Site&)> start{};
  /// Whether the policy is declared beside the handler, rather than loaded with the rule file.
  bool declares_policy = false;
  bool speaks_http = true;
  bool reads_params = false;
  /// Whether a request that waits holds up others of its thread.
  bool blocks_its_loop = false;
  /// Whether the framework drops all but the first line of a repeated header.
  bool drops_repeated_headers = false;
};

template <class Server, auto... options>
std::unique_ptr<Running> start(const Site& site) {
  return std::make_unique<Server>(site, options...);
}

/// Each test program defines this.
std::vector<Host> hosts();

/// One engine, made anew for each scenario, as some frameworks are set up once in a process.
Engine& shared_engine();

}  // namespace sluice::test
