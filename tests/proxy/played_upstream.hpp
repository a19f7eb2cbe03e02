#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "proxy/proxy_fixture.hpp"

namespace sluice::test {

/// A proxy with one policy for every path, before an upstream that the test answers for.
class PlayedUpstream : public testing::Test {
 protected:
  /// A request that has reached the upstream.
  struct Work {
    Socket client;
    Socket upstream;
    HttpMessage request;

    /// Answers it, and gives what the client then gets.
    HttpMessage reply(int status, std::string_view body = "", const std::string& headers = "") {
      upstream.send(reply_text(status, body, headers + "Connection: close\r\n"));
      return read_message(client);
    }
  };

  void serve(const std::string& policy, const std::string& settings = "",
             const server::ServerOptions& options = {}) {
    const std::string match = policy.starts_with("match:") ? "" : "match: /**, ";
    proxy.emplace(
        loopback_url(listener.port()),
        "trusted_proxies: [127.0.0.1]\n" + settings + "\npolicies: {p: {" + match + policy + "}}",
        options);
  }
  Socket send(std::string_view line, std::string_view headers = "", std::string_view body = "") {
    Socket client = proxy->connect();
    client.send(request_text(line, headers, body));
    return client;
  }
  /// The next request to arrive, which is this client's.
  Work take(Socket client) {
    Socket upstream = listener.accept().value();
    HttpMessage request = read_message(upstream);
    return {std::move(client), std::move(upstream), std::move(request)};
  }
  Work begin(std::string_view line, std::string_view headers = "", std::string_view body = "") {
    return take(send(line, headers, body));
  }
  /// Moves the limits' clock until another request arrives.
  void await_attempt(Duration step) {
    ASSERT_TRUE(wait_until([&] {
      proxy->advance_limits(step);
      return listener.pending();
    }));
  }

  Listener listener;
  std::optional<Proxy> proxy;
};

}  // namespace sluice::test
