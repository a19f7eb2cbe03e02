// The real command, stopped, killed and started again.
#include <csignal>
#include <filesystem>
#include <optional>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sluice/http.hpp>
#include <sluice/signer.hpp>

#include "support/child_process.hpp"
#include "support/http_client.hpp"
#include "support/test_upstream.hpp"

namespace sluice::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::HasSubstr;

constexpr std::string_view secret = "a-secret-that-is-long-enough-for-any-scheme";

class Restarted : public testing::Test {
 protected:
  void write_rules(std::string_view store) {
    files.write("rules.yaml", fmt::format(R"(
listen: 127.0.0.1:0
upstream: {}
store: {}
apps: {{ partner: {{ secrets: [{}] }} }}
policies:
  sms: {{ match: /sms, limits: [{{ key: global, count: 1, per: 1h }}] }}
  pay: {{ match: /pay, idempotent: {{ key: header.Idempotency-Key, window: 1h, replay: true }} }}
  signed: {{ match: /signed, signature: {{ scheme: sha256_params, max_age: 10m }} }}
)",
                                          upstream.url(), store, secret));
  }

  void start() {
    constexpr std::string_view listening = "listening on 127.0.0.1:";
    proxy.emplace(serve, environment);
    ASSERT_TRUE(wait_until([&] { return proxy->err().find(listening) != std::string::npos; }))
        << proxy->err();
    port = std::stoi(proxy->err().substr(proxy->err().find(listening) + listening.size()));
  }

  void restart(int signal) {
    proxy->signal(signal);
    ASSERT_EQ(proxy->wait(), signal == SIGKILL ? 128 + SIGKILL : 0) << proxy->err();
    start();
  }

  [[nodiscard]] int status_of(std::string_view line, std::string_view headers = "") const {
    return fetch(port, line, headers).status();
  }

  /// Headers for "GET /signed", dated this far ahead.
  [[nodiscard]] static std::string signed_headers(Duration ahead) {
    const Signer signer({.scheme = Scheme::sha256_params, .app = "partner"}, secret);
    const HttpRequest request{.method = "GET", .target = "/signed"};
    const Duration date = std::chrono::system_clock::now().time_since_epoch() + ahead;
    std::string lines;
    for (const SignedHeader& header : signer.sign({.http = &request}, {date}))
      lines += fmt::format("{}: {}\r\n", header.name, header.value);
    return lines;
  }

  /// Empty if there is none.
  [[nodiscard]] static fs::path state_file_in(const fs::path& directory) {
    std::error_code absent;
    for (const auto& entry : fs::directory_iterator(directory, absent)) {
      if (entry.path().extension() == ".state") return entry.path();
    }
    return {};
  }

  TempDir files;
  TestUpstream upstream;
  const fs::path state = files.path() / "state";
  const std::string rules = files.path() / "rules.yaml";
  const std::vector<std::string> serve{SLUICE_COMMAND, "serve", "--threads", "1", rules};
  std::vector<std::string> environment{"STATE_DIRECTORY=" + state.string()};
  std::optional<ChildProcess> proxy;
  int port = 0;
};

TEST_F(Restarted, AStopForgetsNothing) {
  write_rules("{ save_every: 1h }");
  start();
  const std::string used = signed_headers(5min);
  EXPECT_EQ(status_of("GET /sms"), 200);
  EXPECT_EQ(status_of("POST /pay", "Idempotency-Key: 1\r\n"), 200);
  EXPECT_EQ(status_of("GET /signed", used), 200);
  restart(SIGTERM);
  EXPECT_EQ(status_of("GET /sms"), 429);
  EXPECT_EQ(fetch(port, "POST /pay", "Idempotency-Key: 1\r\n").body, "ok");
  EXPECT_EQ(status_of("GET /signed", used), 401);
  EXPECT_EQ(upstream.requests().size(), 3);
  EXPECT_EQ(status_of("GET /signed", signed_headers(-1min)), 200);
}

TEST_F(Restarted, AKillKeepsWhatWasSaved) {
  write_rules("{ save_every: 20ms }");
  start();
  const auto header = [&] { return read_file(state_file_in(state)).substr(0, 32); };
  const std::string before = header();
  EXPECT_EQ(status_of("GET /sms"), 200);
  ASSERT_TRUE(wait_until([&] { return header() != before; }));
  restart(SIGKILL);
  EXPECT_EQ(status_of("GET /sms"), 429);
  EXPECT_THAT(proxy->err(), HasSubstr("did not stop cleanly"));
}

TEST_F(Restarted, AKillLetsNoSignaturePassTwice) {
  write_rules("{ save_every: 1h }");
  start();
  const std::string past = signed_headers(-1min);
  const std::string future = signed_headers(5min);
  EXPECT_EQ(status_of("GET /signed", past), 200);
  restart(SIGKILL);
  EXPECT_EQ(status_of("GET /signed", past), 401);
  EXPECT_EQ(status_of("GET /signed", signed_headers(0s)), 200);
  EXPECT_EQ(status_of("GET /signed", future), 200);
  restart(SIGKILL);
  EXPECT_EQ(status_of("GET /signed", future), 401);
}

TEST_F(Restarted, OtherCommandsLeaveItAlone) {
  write_rules("{ file: state/named.state }");
  EXPECT_EQ(ChildProcess({SLUICE_COMMAND, "check", rules}).wait(), 0);
  EXPECT_EQ(ChildProcess({SLUICE_COMMAND, "explain", rules, "/sms"}).wait(), 0);
  EXPECT_FALSE(fs::exists(state));
}

TEST_F(Restarted, ASecondProcessIsTurnedAway) {
  write_rules("memory");
  start();
  ChildProcess second(serve, environment);
  EXPECT_EQ(second.wait(), 2);
  EXPECT_THAT(second.err(), HasSubstr("is in use by another Sluice"));
}

TEST_F(Restarted, WithoutSystemdItIsKeptUnderTheUsersHome) {
  write_rules("memory");
  environment = {"STATE_DIRECTORY=", "XDG_STATE_HOME=", "HOME=" + files.path().string()};
  start();
  EXPECT_NE(state_file_in(files.path() / ".local/state/sluice"), "");
  environment[1] += state.string();
  restart(SIGTERM);
  EXPECT_NE(state_file_in(state / "sluice"), "");
}

TEST_F(Restarted, TurnedOffItWritesNothing) {
  write_rules("{ file: false }");
  start();
  EXPECT_EQ(status_of("GET /sms"), 200);
  restart(SIGTERM);
  EXPECT_EQ(status_of("GET /sms"), 200);
  EXPECT_FALSE(fs::exists(state));
}

}  // namespace
}  // namespace sluice::test
