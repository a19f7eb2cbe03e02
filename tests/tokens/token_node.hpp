#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "proxy/server.hpp"
#include "support/http_client.hpp"
#include "support/wait_until.hpp"
#include "tokens/token_service.hpp"

namespace sluice::test {

using namespace std::chrono_literals;
using Json = nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

inline const std::string node_token = "0123456789abcdef-tokens";
inline const std::string node_authorization = "Authorization: Bearer " + node_token + "\r\n";

struct TokenReply {
  int status = 0;
  Json body;
  HttpMessage message;

  [[nodiscard]] std::string detail() const { return body.value("detail", ""); }
  /// The body of a call on its lease, with `more` members.
  [[nodiscard]] std::string lease(const std::string& more = "") const;
};

/// Posts to "/v1/" + `name`.
TokenReply post_call(int port, const std::string& name, const std::string& body,
                     const std::string& headers = node_authorization);

/// What a program prints. Throws with its errors if it fails.
std::string output_of(std::vector<std::string> command);

/// A token service in this process. Leases and timeouts run on `clock`, and so does memory.
class TokenNode {
 public:
  struct Options {
    std::optional<StoreOptions> store{};
    server::TokenOptions tokens{};
    std::optional<Tls> tls{};
  };

  /// `yaml` is a rule file, whose `token_service` is replaced.
  explicit TokenNode(const std::string& yaml) : TokenNode(yaml, Options()) {}
  TokenNode(const std::string& yaml, Options options);

  [[nodiscard]] int port() const { return server_->address(server::Port::tokens).port; }
  [[nodiscard]] int grpc_port() const { return grpc_port_; }
  TokenReply post(const std::string& name, const std::string& body) const {
    return post_call(port(), name, body);
  }
  [[nodiscard]] int status(const std::string& name, const std::string& body) const {
    return post(name, body).status;
  }

  void reload(const std::string& yaml, const std::string& token = node_token);
  void drain() { server_->drain(); }
  server::Service& service() { return *service_; }
  Engine& engine() { return engine_; }
  [[nodiscard]] std::string log() const;

  const std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>();

 private:
  [[nodiscard]] Rules rules_of(const std::string& yaml, const std::string& token) const;

  Options options_;
  int grpc_port_ = free_port();
  mutable std::mutex mutex_;
  std::string log_;
  Engine engine_;
  std::shared_ptr<server::Service> service_;
  std::optional<server::Server> server_;
};

}  // namespace sluice::test
