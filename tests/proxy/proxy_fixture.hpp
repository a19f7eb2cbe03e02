#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "proxy/server.hpp"
#include "support/http_client.hpp"
#include "support/test_upstream.hpp"
#include "support/wait_until.hpp"

namespace sluice::test {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// How long a test watches for something that must not happen.
inline constexpr std::chrono::milliseconds a_while{100};

[[nodiscard]] std::string loopback_url(int port);

/// A proxy in this process. Neither its limits nor its timeouts see time pass unless told.
class Proxy {
 public:
  /// `rules` is a rule file without `upstream`; `listen` is added if it has none.
  /// Runs one thread unless `options` says otherwise.
  explicit Proxy(const std::string& upstream, const std::string& rules = "",
                 server::ServerOptions options = {});

  /// Arguments as for the constructor. Throws `ConfigError`.
  void reload(const std::string& upstream, const std::string& rules);

  [[nodiscard]] int port() const { return port_; }
  [[nodiscard]] Socket connect() const { return Socket(port_); }
  HttpMessage fetch(std::string_view line, std::string_view headers = "",
                    std::string_view body = "") const {
    return test::fetch(port_, line, headers, body);
  }
  [[nodiscard]] int status(std::string_view line, std::string_view headers = "",
                           std::string_view body = "") const {
    return fetch(line, headers, body).status();
  }

  void advance_limits(Duration time) { limit_clock_->advance(time); }
  /// Moves the clock of the timeouts, once the proxy has noticed what it is waiting for, and
  /// returns when it has acted on the new time.
  void elapse(Duration time);

  [[nodiscard]] std::vector<std::string> log() const;
  server::Server& server() { return *server_; }
  void destroy_server() { server_.reset(); }

 private:
  /// Each sweep reads the clock once, which lets a test wait for one.
  struct SweepClock final : Clock {
    [[nodiscard]] Duration steady() const override {
      const Duration now = time.steady();
      ++reads;
      return now;
    }
    [[nodiscard]] Duration wall() const override { return time.wall(); }

    ManualClock time;
    mutable std::atomic<unsigned> reads = 0;
  };
  void await_sweeps() const;
  LogSink logger();

  std::shared_ptr<ManualClock> limit_clock_ = std::make_shared<ManualClock>();
  std::shared_ptr<SweepClock> sweep_clock_ = std::make_shared<SweepClock>();
  mutable std::mutex mutex_;
  std::vector<std::string> log_;
  Engine engine_;
  std::optional<server::Server> server_;
  int port_ = 0;
};

/// A proxy between a client and an upstream that the test plays byte by byte.
class Wire : public testing::Test {
 protected:
  explicit Wire(const std::string& rules = "")
      : proxy(loopback_url(listener.port()), rules), client(proxy.connect()) {}

  /// The proxy's next connection to the upstream.
  Socket accept() { return listener.accept().value(); }
  /// Sends from the client, and gives the upstream's new connection with the head read.
  Socket forward(std::string_view request);

  Listener listener;
  Proxy proxy;
  Socket client;
  /// What `forward` read.
  HttpMessage forwarded;
};

inline constexpr std::string_view chunked = "Transfer-Encoding: chunked\r\n";
inline constexpr std::string_view chunked_reply =
    "HTTP/1.1 200 OK\r\nDate: now\r\nTransfer-Encoding: chunked\r\n\r\n";
inline constexpr std::string_view json = "Content-Type: application/json\r\n";

/// One SMS a minute to each `mobile`, read from a body of up to 1 KiB.
inline constexpr const char* sms_rules = R"(
max_body: 1KiB
policies:
  sms: { match: POST /sms, limits: [{ key: param.mobile, count: 1, per: 1m }] }
)";

}  // namespace sluice::test
