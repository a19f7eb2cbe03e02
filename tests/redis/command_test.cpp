#include <array>
#include <atomic>
#include <csignal>
#include <list>
#include <thread>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "redis/node.hpp"
#include "support/http_client.hpp"
#include "support/test_upstream.hpp"

namespace sluice::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr const char* sluice = SLUICE_COMMAND;

std::string store_line(const StoreOptions& store) {
  return fmt::format("store: {{ redis: '{}', prefix: {}, timeout: 20s{} }}\n", store.redis,
                     store.prefix, store.sentinel.empty() ? "" : ", sentinel: " + store.sentinel);
}

TEST(Proxies, ThreeUnderParallelLoadAdmitExactlyTheCount) {
  for (const StoreOptions& store : {store_at(shared<RedisServer>().url()),
                                    shared<SentinelSet>().store(), shared<Cluster>().store()}) {
    const TestUpstream upstream;
    const TempDir files;
    std::vector<int> ports;
    std::list<ChildProcess> proxies;
    for (int i = 0; i < 3; ++i) {
      const int port = ports.emplace_back(free_port());
      const auto rules = files.write(fmt::format("{}.yaml", i),
                                     fmt::format(R"(listen: 127.0.0.1:{}
upstream: {}
trusted_proxies: []
{}policies:
  site: {{ match: /**, limits: [{{ key: ip, count: 5000, per: 1h }}] }}
  sms:
    match: POST /sms
    limits:
      - {{ key: param.mobile, count: 100, per: 1h }}
      - {{ key: global, count: 500, per: 1d, algorithm: token_bucket }}
)",
                                                 port, upstream.url(), store_line(store)));
      proxies.emplace_back(std::vector<std::string>{sluice, "serve", rules, "--threads", "2"});
      ASSERT_TRUE(wait_until([&] { return is_listening(port); }));
    }
    std::atomic<int> refused = 0;
    std::array<std::jthread, 12> clients;
    for (std::size_t i = 0; i < clients.size(); ++i) {
      clients.at(i) = std::jthread([&, i] {
        Socket socket(ports[i % 3]);
        for (int call = 0; call < 60; ++call) {
          refused += round_trip(socket, request_text(fmt::format("POST /sms?mobile={}", call % 2)))
                         .status() == 429;
        }
      });
    }
    clients = {};
    EXPECT_EQ(upstream.requests().size(), 200);
    EXPECT_EQ(refused, 520);
    EXPECT_EQ(fetch(ports[0], "GET /").header("RateLimit-Remaining"), "4799");
    for (ChildProcess& proxy : proxies) {
      proxy.signal(SIGTERM);
      EXPECT_EQ(proxy.wait(), 0) << proxy.err();
    }
  }
}

TEST(DoctorCommand, FailsOnlyForAFault) {
  const TempDir files;
  const RedisServer redis;
  const std::string rules = files.write("rules.yaml", store_line(store_at(redis.url())));
  ChildProcess healthy({sluice, "doctor", rules});
  EXPECT_EQ(healthy.wait(), 0);
  EXPECT_THAT(healthy.out(), HasSubstr("ok      scripts"));
  redis.ask({"CONFIG", "SET", "maxmemory-policy", "allkeys-lru"});
  ChildProcess evicting({sluice, "doctor", rules});
  EXPECT_EQ(evicting.wait(), 1);
  EXPECT_THAT(evicting.out(), AllOf(HasSubstr("FAULT   eviction"),
                                    HasSubstr("to fix: set maxmemory-policy noeviction")));
}

}  // namespace
}  // namespace sluice::test
