// The real executable, alone and with the programs that stand around it.
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <list>
#include <sstream>
#include <thread>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/child_process.hpp"
#include "support/http_client.hpp"
#include "support/nginx.hpp"
#include "support/test_upstream.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

#ifdef __SANITIZE_ADDRESS__
constexpr bool sanitized = true;
#else
constexpr bool sanitized = false;
#endif

class Sluice {
 public:
  explicit Sluice(int upstream_port, std::string_view rules = "", int listen_port = 0)
      : process({SLUICE_COMMAND, "serve", "--threads", "2",
                 files.write("rules.yaml",
                             fmt::format("listen: 127.0.0.1:{}\nupstream: http://127.0.0.1:{}\n{}",
                                         listen_port, upstream_port, rules))}) {}

  [[nodiscard]] bool logs(std::string_view text) const {
    return wait_until([&] { return process.err().find(text) != std::string::npos; });
  }
  [[nodiscard]] int port() const {
    constexpr std::string_view listening = "listening on 127.0.0.1:";
    if (!logs(listening)) throw std::runtime_error(process.err());
    const std::string log = process.err();
    return std::stoi(log.substr(log.find(listening) + listening.size()));
  }
  /// A figure of /proc/PID/status, such as "VmRSS".
  [[nodiscard]] long kibibytes(const std::string& name) const {
    const std::string status = read_file(proc() / "status");
    return std::stol(status.substr(status.find(name) + name.size() + 1));
  }
  [[nodiscard]] long cpu_ticks() const {
    std::istringstream stat(read_file(proc() / "stat"));
    std::string skipped;
    for (int field = 1; field < 14; ++field) stat >> skipped;
    long user = 0;
    long system = 0;
    stat >> user >> system;
    return user + system;
  }
  [[nodiscard]] std::filesystem::path proc() const {
    return fmt::format("/proc/{}", process.pid());
  }

  TempDir files;
  ChildProcess process;
};

TEST(Process, ReloadsOnSighupAndDrainsOnSigterm) {
  const Listener listener;
  Sluice sluice(listener.port());
  const int port = sluice.port();
  sluice.process.signal(SIGHUP);
  sluice.process.signal(SIGPIPE);
  ASSERT_TRUE(sluice.logs("reloaded"));
  Socket client(port);
  client.send(request_text("GET /"));
  const Socket upstream = listener.accept().value();

  sluice.process.signal(SIGTERM);
  EXPECT_TRUE(wait_until([&] { return !is_listening(port); }));
  upstream.send(reply_text(200, "finished"));
  EXPECT_EQ(read_message(client).body, "finished");
  client.close();
  EXPECT_EQ(sluice.process.wait(), 0) << sluice.process.err();
}

TEST(Process, StopsAtOnceOnASecondSignal) {
  const Listener listener;
  Sluice sluice(listener.port(), "timeouts: {drain: 1h}");
  Socket client(sluice.port());
  client.send(request_text("GET /"));
  ASSERT_TRUE(listener.pending(patience));
  sluice.process.signal(SIGINT);
  ASSERT_TRUE(sluice.logs("stopping"));
  sluice.process.signal(SIGINT);
  EXPECT_EQ(sluice.process.wait(), 0) << sluice.process.err();
}

TEST(Process, FailsOnThePortOfAnother) {
  const TestUpstream upstream;
  const Sluice first(upstream.port());
  Sluice second(upstream.port(), "", first.port());
  EXPECT_EQ(second.process.wait(), 1);
  EXPECT_THAT(second.process.err(), HasSubstr("Address already in use"));
}

TEST(Process, TimesOutOnTheSystemsClock) {
  const TestUpstream upstream;
  const Sluice sluice(upstream.port(), "timeouts: {body: 100ms}");
  EXPECT_EQ(fetch(sluice.port(), "PUT /", "Content-Length: 1\r\n").status(), 408);
}

TEST(Process, StreamsAGigabyteEachWayInConstantMemory) {
  const std::string piece = chunk(std::string(1 << 20, 'x'));
  const std::size_t pieces = sanitized ? 64 : 1024;
  const auto pass = [&](const Socket& from, const std::string& head, Socket& to) {
    const std::jthread sender([&] {
      from.send(head);
      for (std::size_t sent = 0; sent < pieces; ++sent) from.send(piece);
      from.send(chunk(""));
    });
    std::size_t received = 0;
    HttpMessage message = read_head(to);
    read_body(to, message, [&](std::string_view data) { received += data.size(); });
    EXPECT_TRUE(message.complete);
    EXPECT_EQ(received, pieces << 20);
  };
  const Listener listener;
  const Sluice sluice(listener.port());
  Socket client(sluice.port());
  client.send(request_text("PUT /", "Transfer-Encoding: chunked\r\n"));
  Socket upstream = listener.accept().value();
  const long before = sluice.kibibytes("VmHWM");
  pass(client, "", upstream);
  pass(upstream, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n", client);
  EXPECT_LT(sluice.kibibytes("VmHWM") - before, sanitized ? 32 * 1024 : 2 * 1024);
}

TEST(Process, HoldsLittleMemoryForIdleAndUnsentRequests) {
  if (sanitized) GTEST_SKIP() << "a sanitizer's memory would be counted";
  const TestUpstream upstream;
  const Sluice sluice(upstream.port(), "policies: {p: {match: /sms, limits: [{key: param.a}]}}");
  const int port = sluice.port();
  ASSERT_EQ(fetch(port, "POST /sms").status(), 200);
  const long idle = sluice.kibibytes("VmRSS");
  EXPECT_LT(idle, 20 * 1000 * 1000 / 1024);

  constexpr int count = 800;
  std::list<Socket> clients;
  for (int i = 0; i < count; ++i) {
    ASSERT_EQ(round_trip(clients.emplace_back(port), request_text("GET /")).status(), 200);
  }
  EXPECT_LT(sluice.kibibytes("VmRSS") - idle, count * 2);
  const std::string promise = "Expect: 100-continue\r\nContent-Length: 1000000\r\n";
  for (Socket& client : clients) {
    ASSERT_EQ(round_trip(client, request_text("POST /sms", promise)).status(), 100);
  }
  EXPECT_LT(sluice.kibibytes("VmRSS") - idle, count * 8);
}

TEST(Process, RaisesItsDescriptorLimit) {
  rlimit own{};
  ASSERT_EQ(getrlimit(RLIMIT_NOFILE, &own), 0);
  const TestUpstream upstream;
  rlimit limit{.rlim_cur = 200, .rlim_max = own.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &limit), 0);
  const Sluice sluice(upstream.port());
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &own), 0);
  ASSERT_TRUE(sluice.logs("listening"));
  ASSERT_EQ(prlimit(sluice.process.pid(), RLIMIT_NOFILE, nullptr, &limit), 0);
  EXPECT_EQ(limit.rlim_cur, own.rlim_max);
}

TEST(Process, WaitsWithoutSpinningWhenDescriptorsRunOut) {
  if (sanitized) GTEST_SKIP() << "the sanitizer's type checks need descriptors of their own";
  const TestUpstream upstream;
  const Sluice sluice(upstream.port());
  const int port = sluice.port();
  const rlimit few{.rlim_cur = 40, .rlim_max = 40};
  ASSERT_EQ(prlimit(sluice.process.pid(), RLIMIT_NOFILE, &few, nullptr), 0);
  std::list<Socket> clients;
  for (int i = 0; i < 45; ++i) clients.emplace_back(port);
  ASSERT_TRUE(sluice.logs("cannot accept connections: Too many open files"));

  const long before = sluice.cpu_ticks();
  std::this_thread::sleep_for(1s);
  EXPECT_LT(sluice.cpu_ticks() - before, sysconf(_SC_CLK_TCK) / 10);
  EXPECT_EQ(round_trip(clients.front(), request_text("GET /")).status(), 502);
  Socket queued = std::move(clients.back());
  clients.clear();
  EXPECT_TRUE(
      wait_until([&] { return round_trip(queued, request_text("GET /")).status() == 200; }));
}

TEST(BehindNginx, CountsEachClientByTheAddressThatNginxSaw) {
  const TestUpstream upstream;
  const Sluice sluice(upstream.port(), R"(
trusted_proxies: [127.0.0.1]
policies: { sms: { match: POST /sms, limits: [{ key: ip + param.mobile, count: 1, per: 1h }] } }
)");
  const int sluice_port = sluice.port();
  const int port = free_port();
  const TempDir home;
  const ChildProcess nginx(nginx_command(home, fmt::format(R"(
  server {{
    listen 127.0.0.1:{};
    location / {{
      proxy_pass http://127.0.0.1:{};
      proxy_set_header Host $host;
      proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
    }}
  }})",
                                                           port, sluice_port)));
  ASSERT_TRUE(wait_until([&] { return is_listening(port); })) << nginx.err();

  const auto send = [&](const char* client_address, std::string_view headers) {
    Socket client(port, "127.0.0.1", client_address);
    return round_trip(client, request_text("POST /sms", headers, R"({"mobile":"138"})"));
  };
  EXPECT_EQ(send("127.0.0.2", "").body, "ok");
  const HttpMessage refusal = send("127.0.0.2", "X-Forwarded-For: 203.0.113.5\r\n");
  EXPECT_EQ(refusal.status(), 429);
  EXPECT_NE(refusal.header("Retry-After"), std::nullopt);
  EXPECT_EQ(send("127.0.0.3", "").status(), 200);
  EXPECT_EQ(upstream.requests().at(0).header("X-Forwarded-For"), "127.0.0.2, 127.0.0.1");
}

TEST(InABrowser, APageOnAnAllowedOriginReadsItsRefusal) {
  const TestUpstream site([](const HttpMessage&) {
    return reply_text(200, R"(<!doctype html><body><script type="module">
const send = () => fetch(`http://127.0.0.1:${location.hash.slice(1)}/sms`,
    {method: 'POST', headers: {'Content-Type': 'application/json'}, body: '{}'});
const first = await send(), second = await send();
const seen = [first.status, first.headers.get('RateLimit-Remaining'), second.status,
    second.headers.get('Retry-After') > 3000, (await second.json()).detail];
await fetch('/seen', {method: 'POST', body: seen.join(' ')});
</script>)",
                      "Content-Type: text/html\r\n");
  });
  const TestUpstream api([&](const HttpMessage&) {
    return reply_text(200, "",
                      "Access-Control-Allow-Origin: " + site.url() +
                          "\r\nAccess-Control-Allow-Headers: Content-Type"
                          "\r\nAccess-Control-Max-Age: 0\r\n");
  });
  const Sluice sluice(api.port(), "cors_origins: ['" + site.url() + R"(']
policies: { sms: { match: /sms, limits: [{ key: global, count: 1, per: 1h, message: wait }] } })");

  const TempDir profile;
  std::vector<std::string> command{"chromium",
                                   "--headless",
                                   "--disable-gpu",
                                   "--disable-quic",
                                   "--no-first-run",
                                   "--disable-background-networking",
                                   "--disable-component-update",
                                   "--disable-sync",
                                   "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                                   "--user-data-dir=" + profile.path().string(),
                                   fmt::format("{}/#{}", site.url(), sluice.port())};
  if (geteuid() == 0) command.emplace_back("--no-sandbox");
  const ChildProcess chromium(command, {"TMPDIR=" + profile.path().string()});

  std::string seen;
  const auto reported = [&] {
    for (const HttpMessage& request : site.requests()) seen += request.body;
    return !seen.empty();
  };
  ASSERT_TRUE(wait_until(reported, 4 * patience)) << chromium.err();
  EXPECT_EQ(seen, "200 0 429 true wait");
  EXPECT_EQ(api.requests().size(), 3);  // Two preflights and one POST.
}

}  // namespace
}  // namespace sluice::test
