// The real executable.
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <atomic>
#include <csignal>
#include <list>
#include <thread>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "live/records.hpp"
#include "live/site.hpp"
#include "net/descriptor.hpp"
#include "redis/servers.hpp"
#include "support/certificate.hpp"
#include "support/child_process.hpp"

namespace sluice::test {
namespace {

class Serving {
 public:
  explicit Serving(std::string_view rules, std::string variable = "NOTIFY_SOCKET=")
      : process({SLUICE_COMMAND, "serve", "--threads", "2", files.write("rules.yaml", rules)},
                {"STATE_DIRECTORY=" + files.path().string(), std::move(variable)}) {}

  [[nodiscard]] bool logs(std::string_view text) const {
    return wait_until([&] { return occurrences(process.err(), text) > 0; });
  }
  [[nodiscard]] int port(const std::string& line = "sluice: listening on 127.0.0.1:") const {
    if (!logs(line)) throw std::runtime_error(process.err());
    const std::string log = process.err();
    return std::stoi(log.substr(log.find(line) + line.size()));
  }

  const TempDir files;
  ChildProcess process;
};

/// Clients on kept connections and on new ones, which count the replies by whether they are 200.
class Load {
 public:
  explicit Load(int port) {
    for (int i = 0; i < 4; ++i) {
      clients_.emplace_back([this, port, reconnects = i == 0](const std::stop_token& stop) {
        std::optional<Socket> socket;
        while (!stop.stop_requested()) {
          if (reconnects || !socket) socket.emplace(port);
          ++(round_trip(*socket, request_text("POST /", "", "x")).status() == 200 ? served : lost);
        }
      });
    }
  }
  void stop() { clients_.clear(); }

  std::atomic<int> served = 0;
  std::atomic<int> lost = 0;

 private:
  std::list<std::jthread> clients_;
};

void reload_a_hundred_times_under_load(const std::string& settings) {
  const TestUpstream upstream;
  // The limit changes its count and its place, and another policy comes and goes.
  const auto policies = [](int round) {
    return fmt::format(
        "{{all: {{match: /**, limits: [{}{{key: global, count: {}, per: 1h}}]}}{}}}\n",
        round % 2 == 0 ? "" : "{key: global, count: 9000000, per: 2h}, ", 1'000'000 + round,
        round % 3 == 0 ? "" : ", other: {match: /**, concurrency: {max: 99}}");
  };
  const auto rules = [&](int round) { return rule_file(upstream, settings, policies(round)); };
  const Serving sluice(rules(0));
  const int port = sluice.port();
  Load load(port);
  for (int round = 1; round <= 100; ++round) {
    ASSERT_TRUE(wait_until([&, before = load.served.load()] { return load.served > before + 4; }));
    sluice.files.write("rules.yaml", rules(round));
    sluice.process.signal(SIGHUP);
    ASSERT_TRUE(sluice.logs("version " + server::version_of(policies(round))));
  }
  load.stop();
  EXPECT_EQ(load.lost, 0);
  EXPECT_EQ(upstream.requests().size(), load.served);
  const HttpMessage last = fetch(port, "GET /");
  EXPECT_EQ(last.header("RateLimit-Limit"), "1000100");
  EXPECT_EQ(last.header("RateLimit-Remaining"), std::to_string(1'000'100 - load.served - 1));
  EXPECT_EQ(occurrences(sluice.process.err(), "keeping the rules"), 0) << sluice.process.err();
}

TEST(Serve, AHundredReloadsUnderLoadLoseNoRequestAndNoCount) {
  reload_a_hundred_times_under_load("");
}

TEST(Serve, AHundredReloadsUnderLoadLoseNoRequestAndNoCountOnRedis) {
  const RedisServer redis;
  reload_a_hundred_times_under_load("store: {redis: '" + redis.url() + "', timeout: 20s}");
}

TEST(Serve, LoadsASavedFileAndSaysOnceWhyItKeepsTheRulesForABadOne) {
  const TestUpstream upstream;
  const Serving sluice(rule_file(upstream, "", allowing(100)));
  const int port = sluice.port();
  sluice.files.write("rules.yaml", rule_file(upstream, "", allowing(0) + "  b: {limit: 1}\n"));
  ASSERT_TRUE(sluice.logs("rules.yaml:6: policies.b: unknown field"));
  sluice.process.signal(SIGHUP);
  ASSERT_TRUE(sluice.logs("SIGHUP"));
  EXPECT_EQ(limit_at(port), 100);
  sluice.files.write("rules.yaml", rule_file(upstream, "", allowing(50)));
  ASSERT_TRUE(sluice.logs("reloaded"));
  EXPECT_EQ(limit_at(port), 50);
  EXPECT_EQ(occurrences(sluice.process.err(), "unknown field"), 1);
}

TEST(Serve, ACleanStopKeepsWhatWasSpent) {
  const TestUpstream upstream;
  const TempDir state;
  const std::string rules = rule_file(
      upstream, fmt::format("store: {{file: {}/state, save_every: 1m}}", state.path().string()),
      allowing(1));
  for (const int status : {200, 429}) {
    Serving sluice(rules);
    EXPECT_EQ(fetch(sluice.port(), "GET /").status(), status);
    sluice.process.signal(SIGTERM);
    ASSERT_EQ(sluice.process.wait(), 0) << sluice.process.err();
  }
}

TEST(Serve, TakesUpARenewedCertificate) {
  const TestUpstream upstream;
  const TempDir files;
  const std::string certificate = make_certificate(files, "site");
  const Serving sluice(
      rule_file(upstream, fmt::format("tls: {{cert_file: {0}, key_file: {0}.key}}", certificate),
                allowing(100)));
  const std::string url = fmt::format("https://127.0.0.1:{}/", sluice.port());
  const std::string renewed = make_certificate(files, "renewed");
  const auto trusts_it = [&] {
    return ChildProcess({"curl", "--noproxy", "*", "--cacert", renewed, url}).wait() == 0;
  };
  EXPECT_FALSE(trusts_it());
  files.write("site", read_file(renewed));
  files.write("site.key", read_file(renewed + ".key"));
  ASSERT_TRUE(sluice.logs("reloaded"));
  EXPECT_TRUE(trusts_it());
}

TEST(Serve, TellsSystemdEachStep) {
  const TestUpstream upstream;
  const TempDir run;
  const std::string path = run.path() / "notify";
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  const server::Descriptor manager(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ASSERT_EQ(bind(manager.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
  const auto next = [&] {
    std::array<char, 1024> text{};
    EXPECT_TRUE(wait_until(
        [&] { return recv(manager.get(), text.data(), text.size() - 1, MSG_DONTWAIT) > 0; }));
    return std::string(text.data());
  };
  Serving sluice(rule_file(upstream, "", allowing(100)), "NOTIFY_SOCKET=" + path);
  EXPECT_EQ(next(), "READY=1");
  EXPECT_THAT(sluice.process.err(), testing::HasSubstr("listening on"));
  sluice.process.signal(SIGHUP);
  EXPECT_THAT(next(), testing::MatchesRegex("RELOADING=1\nMONOTONIC_USEC=[0-9]+"));
  EXPECT_EQ(next(), "READY=1\nSTATUS=");
  sluice.process.signal(SIGTERM);
  EXPECT_EQ(next(), "STOPPING=1");
  EXPECT_EQ(sluice.process.wait(), 0);
}

TEST(Serve, TheAdminPortAnswersUntilTheDrainIsOver) {
  const Listener upstream;
  Serving sluice(
      fmt::format("listen: 127.0.0.1:0\nupstream: http://127.0.0.1:{}\n"
                  "admin: {{listen: '127.0.0.1:0', token: {}}}",
                  upstream.port(), std::string(32, 'a')));
  const int port = sluice.port();
  const int admin = sluice.port("dashboard at http://127.0.0.1:");
  EXPECT_EQ(fetch(admin, "GET /readyz").status(), 200);
  Socket client(port);
  client.send(request_text("GET /"));
  const Socket held = upstream.accept().value();
  sluice.process.signal(SIGTERM);
  ASSERT_TRUE(wait_until([&] { return !is_listening(port); }));
  EXPECT_EQ(fetch(admin, "GET /readyz").status(), 503);
  EXPECT_EQ(fetch(admin, "GET /healthz").status(), 200);
  held.send(reply_text(200));
  EXPECT_EQ(read_message(client).status(), 200);
  client.close();
  EXPECT_EQ(sluice.process.wait(), 0) << sluice.process.err();
}

TEST(Serve, ServesAndReloadsAGatewayAndATokenServiceWithoutAProxy) {
  const auto rules = [](char letter) {
    return fmt::format(
        "gateway: {{listen: '127.0.0.1:0', kind: traefik}}\ntrusted_proxies: [127.0.0.1]\n"
        "token_service: {{listen: '127.0.0.1:0', grpc_listen: '127.0.0.1:0', token: "
        "{}}}\npolicies:\n  {}",
        std::string(32, letter), allowing(letter));
  };
  const Serving sluice(rules('a'));
  const int gateway = sluice.port("gateway listening on 127.0.0.1:");
  const int tokens = sluice.port("token service listening on 127.0.0.1:");
  EXPECT_TRUE(is_listening(sluice.port("gRPC at 127.0.0.1:")));
  const std::string bearer = "Authorization: Bearer " + std::string(32, 'b') + "\r\n";
  EXPECT_EQ(fetch(tokens, "POST /", bearer).status(), 401);
  sluice.files.write("rules.yaml", rules('b'));
  ASSERT_TRUE(sluice.logs("reloaded"));
  EXPECT_EQ(fetch(tokens, "POST /", bearer).status(), 404);
  const HttpMessage decision =
      fetch(gateway, "GET /", "X-Forwarded-Method: GET\r\nX-Forwarded-Uri: /\r\n");
  EXPECT_EQ(decision.header("RateLimit-Limit"), std::to_string('b'));
}

}  // namespace
}  // namespace sluice::test
