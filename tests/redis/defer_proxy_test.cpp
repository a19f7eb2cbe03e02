#include <atomic>
#include <csignal>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "redis/node.hpp"
#include "support/http_client.hpp"
#include "support/test_upstream.hpp"

namespace sluice::test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr std::string_view credentials = "Authorization: Bearer hunter2-token\r\n";

/// `sluice serve` with one SMS in each `per`.
struct Proxy {
  Proxy(const RedisServer& redis, const std::string& upstream, std::string_view per,
        std::string_view more_defer = "", std::string_view more_policies = "")
      : rules(files.write("rules.yaml", fmt::format(R"(listen: 127.0.0.1:{}
upstream: {}
trusted_proxies: []
max_body: 1KiB
cors_origins: ['https://shop.example']
store: {{ redis: '{}', timeout: 20s }}
policies:
  sms:
    match: /sms/**
    limits: [{{ key: global, count: 1, per: {} }}]
    defer: {{ secret: {:s<32}, lease: 3s{} }}
  bulk: {{ match: /sms/bulk, limits: [{{ key: global, count: 1, per: 1m }}] }}
  {}
)",
                                                    port, upstream, redis.url(), per, "",
                                                    more_defer, more_policies))),
        process({SLUICE_COMMAND, "serve", rules, "--threads", "1"}) {
    EXPECT_TRUE(wait_until([&] { return is_listening(port); })) << process.err();
  }

  /// Posts until a request is deferred, and returns its `Location`.
  [[nodiscard]] std::string defer_one(std::string_view headers = credentials) const {
    HttpMessage reply;
    for (int i = 0; i < 100 && reply.status() != 202; ++i)
      reply = fetch(port, "POST /sms/send?to=1", headers, "password=hunter2");
    return reply.header("Location").value_or("");
  }
  [[nodiscard]] bool reports(const std::string& location, const std::string& words) const {
    return wait_until(
        [&] { return fetch(port, "GET " + location).body.find(words) != std::string::npos; });
  }
  void crash() {
    process.signal(SIGKILL);
    EXPECT_EQ(process.wait(), 128 + SIGKILL);
  }

  int port = free_port();
  TempDir files;
  std::string rules;
  ChildProcess process;
};

std::string id_of(const std::string& location) { return location.substr(location.rfind('/') + 1); }

/// Leaves Redis as it would be once the limit's `per` has passed.
void skip_the_wait(const RedisServer& redis, const std::string& location) {
  for (const std::string& key : redis.ask({"KEYS", "sluice:v1:{sms}:*"})) redis.ask({"DEL", key});
  redis.ask({"ZADD", "sluice:v1:deferred:{sms}:due", "XX", "0", id_of(location)});
}

/// The proxy drops this header from a delivery alone.
bool is_deferred(const HttpMessage& request) { return request.header("Accept-Encoding") != "gzip"; }

TEST(DeferringProxy, AnswersOnlyAWriteThatItsOwnLimitRefuses) {
  const RedisServer redis;
  const TestUpstream upstream;
  const Proxy proxy(redis, upstream.url(), "30m");
  EXPECT_EQ(fetch(proxy.port, "POST /sms/bulk").status(), 200);
  EXPECT_EQ(fetch(proxy.port, "POST /sms/bulk").status(), 429);
  EXPECT_EQ(fetch(proxy.port, "GET /sms/send").status(), 429);
  EXPECT_EQ(fetch(proxy.port, "POST /sms/send", "", std::string(1025, 'x')).status(), 429);
  const HttpMessage reply = fetch(proxy.port, "POST /sms/send", "Origin: https://shop.example\r\n");
  EXPECT_EQ(reply.status(), 202);
  EXPECT_EQ(reply.header("Access-Control-Allow-Origin"), "https://shop.example");
  const std::string location = reply.header("Location").value();
  EXPECT_EQ(reply.body, fmt::format(R"({{"id":"{}","state":"queued"}})", id_of(location)));
  EXPECT_EQ(fetch(proxy.port, "GET " + location).body, reply.body);
  EXPECT_EQ(fetch(proxy.port, "GET /_sluice/deferred/" + std::string(32, '0')).status(), 404);
  EXPECT_EQ(fetch(proxy.port, "GET /_sluice/deferred/%23bytes").status(), 404);
  EXPECT_EQ(upstream.requests().size(), 1);
}

TEST(DeferringProxy, KeepsNoReadableCredentialAndNoKeyForEver) {
  const RedisServer redis;
  const TestUpstream upstream;
  const Proxy proxy(redis, upstream.url(), "30m");
  const std::string id = id_of(proxy.defer_one());
  ASSERT_EQ(redis.ask_one({"CONFIG", "SET", "rdbcompression", "no"}), "OK");
  std::string stored;
  for (const std::string& key : redis.ask({"KEYS", "*"})) {
    EXPECT_THAT(key, testing::StartsWith("sluice:v1:"));
    EXPECT_GT(std::stoll(redis.ask_one({"PTTL", key})), 0) << key;
    stored += key + redis.ask_one({"DUMP", key});
  }
  EXPECT_THAT(stored, HasSubstr("sealed"));
  EXPECT_THAT(stored, HasSubstr(id));
  EXPECT_THAT(stored, Not(HasSubstr("hunter2")));
}

TEST(DeferringProxy, AnotherNodeDeliversWhatAKilledOneHadQueued) {
  const RedisServer redis;
  const TestUpstream upstream([](const HttpMessage&) { return reply_text(201, "private"); });
  Proxy first(redis, upstream.url(), "30m");
  const std::string location = first.defer_one();
  first.crash();
  skip_the_wait(redis, location);

  Proxy second(redis, upstream.url(), "30m");
  ASSERT_TRUE(second.reports(location, R"("state":"delivered","status":201})"));
  ASSERT_EQ(upstream.requests().size(), 2);
  EXPECT_EQ(upstream.requests()[1].start_line(), "POST /sms/send?to=1 HTTP/1.1");
  EXPECT_EQ(upstream.requests()[1].header("Authorization"), "Bearer hunter2-token");
  EXPECT_EQ(upstream.requests()[1].header("X-Forwarded-For"), "127.0.0.1");
  EXPECT_EQ(upstream.requests()[1].body, "password=hunter2");
  EXPECT_EQ(fetch(second.port, "GET /sms/send").status(), 429);
  second.process.signal(SIGTERM);
  EXPECT_EQ(second.process.wait(), 0) << second.process.err();
}

TEST(DeferringProxy, ADeliveryCutOffByAKillIsSetAsideForTheOperator) {
  const RedisServer redis;
  std::atomic<int> deliveries = 0;
  std::atomic<bool> released = false;
  const TestUpstream upstream([&](const HttpMessage& request) {
    if (is_deferred(request) && ++deliveries == 1)
      (void)wait_until([&] { return released.load(); });
    return reply_text(200);
  });
  Proxy first(redis, upstream.url(), "500ms");
  HttpMessage reply;
  for (int i = 0; i < 100 && reply.status() != 202; ++i)
    reply = fetch(first.port, "POST /sms/send", "Accept-Encoding: gzip\r\n");
  const std::string location = reply.header("Location").value();
  const std::string id = id_of(location);
  ASSERT_TRUE(wait_until([&] { return deliveries == 1; }));
  EXPECT_TRUE(first.reports(location, "delivering"));
  first.crash();
  released = true;

  const Proxy second(redis, upstream.url(), "500ms");
  ASSERT_TRUE(second.reports(location, "set_aside"));
  EXPECT_EQ(deliveries, 1);
  ChildProcess list({SLUICE_COMMAND, "deferred", second.rules});
  EXPECT_EQ(list.wait(), 0);
  EXPECT_THAT(list.out(), HasSubstr(id + "  set_aside"));
  EXPECT_EQ(ChildProcess({SLUICE_COMMAND, "deferred", second.rules, "--retry", id}).wait(), 0);
  EXPECT_TRUE(second.reports(location, "delivered"));
  EXPECT_EQ(deliveries, 2);
  EXPECT_EQ(ChildProcess({SLUICE_COMMAND, "deferred", second.rules, "--drop", id}).wait(), 1);
}

/// Answers the first delivery with `status`, and all else with 200.
TestUpstream answering_once(int status) {
  return TestUpstream(
      [status, used = std::make_shared<std::atomic<bool>>()](const HttpMessage& request) {
        return reply_text(is_deferred(request) && !used->exchange(true) ? status : 200);
      });
}

TEST(DeferringProxy, SetsAsideWhatTheUpstreamFailsOrNoLongerAuthorizes) {
  for (const int status : {503, 401}) {
    const RedisServer redis;
    const TestUpstream upstream = answering_once(status);
    const Proxy proxy(redis, upstream.url(), "300ms");
    const std::string location = proxy.defer_one("Accept-Encoding: gzip\r\n");
    EXPECT_TRUE(proxy.reports(location, fmt::format(R"("set_aside","status":{})", status)));
    EXPECT_TRUE(
        wait_until([&] { return proxy.process.err().find(id_of(location)) != std::string::npos; }));
  }
}

TEST(DeferringProxy, RepeatsAfterA429OrA5xxThatIsSafeToRepeat) {
  for (const auto& [status, more] : {std::pair(429, ""), {503, ", repeat_safe: true"}}) {
    const RedisServer redis;
    const TestUpstream upstream = answering_once(status);
    const Proxy proxy(redis, upstream.url(), "300ms", more);
    EXPECT_TRUE(
        proxy.reports(proxy.defer_one("Accept-Encoding: gzip\r\n"), R"("delivered","status":200)"));
    EXPECT_EQ(std::ranges::count_if(upstream.requests(), is_deferred), 2);
  }
}

/// Makes the call due, and waits until an attempt has put it off.
bool is_postponed(const RedisServer& redis, const Proxy& proxy, const std::string& location) {
  skip_the_wait(redis, location);
  const std::string root = "sluice:v1:deferred:{sms}:";
  return wait_until([&] {
           return redis.ask_one({"ZSCORE", root + "due", id_of(location)}) != "0" &&
                  redis.ask_one({"HGET", root + "records", id_of(location)}).find("owner") ==
                      std::string::npos;
         }) &&
         proxy.reports(location, "queued");
}

TEST(DeferringProxy, DeliversNothingWhileTheBreakerIsOpen) {
  const RedisServer redis;
  const TestUpstream upstream([](const HttpMessage&) { return reply_text(503); });
  const std::string location = Proxy(redis, upstream.url(), "30m").defer_one();
  const Proxy proxy(redis,
                    fmt::format("{{ url: '{}', breaker: {{ failure_count: 1, open_for: 10m }} }}",
                                upstream.url()),
                    "30m");
  EXPECT_EQ(fetch(proxy.port, "GET /other").status(), 503);
  EXPECT_TRUE(is_postponed(redis, proxy, location));
  EXPECT_EQ(upstream.requests().size(), 2);
}

TEST(DeferringProxy, ADeliveryBeginsNoBan) {
  const RedisServer redis;
  const TestUpstream upstream;
  const std::string location = Proxy(redis, upstream.url(), "30m").defer_one();
  const Proxy proxy(
      redis, upstream.url(), "30m", "",
      "all: { match: [/sms/**, /other], limits: [{ key: ip, count: 1, per: 20m, ban: 1d }] }");
  EXPECT_EQ(fetch(proxy.port, "GET /other").status(), 200);
  const std::size_t keys = redis.ask({"KEYS", "sluice:v1:{all}:*"}).size();
  EXPECT_TRUE(is_postponed(redis, proxy, location));
  EXPECT_EQ(redis.ask({"KEYS", "sluice:v1:{all}:*"}).size(), keys);
  // The caller's own request does begin one.
  EXPECT_EQ(fetch(proxy.port, "GET /other").status(), 429);
  EXPECT_GT(redis.ask({"KEYS", "sluice:v1:{all}:*"}).size(), keys);
}

TEST(DeferringProxy, SetsAsideWhatIsNoLongerAdmitted) {
  const RedisServer redis;
  const TestUpstream upstream;
  const std::string location = Proxy(redis, upstream.url(), "30m").defer_one();
  skip_the_wait(redis, location);
  const Proxy stricter(redis, upstream.url(), "30m", "",
                       "all: { match: /sms/send, deny: [127.0.0.1] }");
  EXPECT_TRUE(stricter.reports(location, R"("set_aside","status":403)"));
}

TEST(DeferringProxy, WaitsForAnUpstreamThatIsDown) {
  const RedisServer redis;
  const TestUpstream working;
  const int port = free_port();
  Proxy first(redis, working.url(), "30m");
  const std::string location = first.defer_one();
  first.crash();
  skip_the_wait(redis, location);

  const Proxy second(redis, fmt::format("http://127.0.0.1:{}", port), "30m");
  ASSERT_TRUE(
      wait_until([&] { return second.process.err().find("cannot connect") != std::string::npos; }));
  const TestUpstream back({}, "127.0.0.1", port);
  EXPECT_TRUE(second.reports(location, "delivered"));
  EXPECT_EQ(back.requests().size(), 1);
}

}  // namespace
}  // namespace sluice::test
