#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sluice/error.hpp>

#include "redis/documented_user.hpp"
#include "redis/node.hpp"
#include "support/certificate.hpp"
#include "support/socket.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

bool works(const StoreOptions& options) { return passes(Node(options).guard(strict(1)), 2) == 1; }

/// The line with which a node gives up on these options.
std::string complaint(const StoreOptions& options) {
  Node node(options);
  EXPECT_EQ(status(node.guard(strict(1))), 503);
  return node.log().at(0);
}

/// The findings that are not ok, as "check: detail; remedy".
std::vector<std::string> ailments(const StoreOptions& options) {
  std::vector<std::string> lines;
  for (const Finding& finding : diagnose(options)) {
    if (finding.level != Finding::Level::ok)
      lines.push_back(finding.check + ": " + finding.detail + "; " + finding.remedy);
  }
  return lines;
}

TEST(Access, AnAclUserNeedsOnlyTheDocumentedGrants) {
  const RedisServer redis(documented_user("shop"));
  for (const char* credentials : {"app:p%40ss%3Aw%2Frd", "app:p@ss:w/rd"}) {
    redis.ask({"FLUSHALL"});
    const StoreOptions options{
        .redis = fmt::format("redis://{}@{}/3", credentials, redis.address()),
        .prefix = "shop",
        .timeout = 20s};
    EXPECT_THAT(ailments(options), testing::IsEmpty());
    EXPECT_EQ(
        passes(Node(options).guard(
                   {.limits = {{.count = 300, .per = 1h, .algorithm = Algorithm::sliding_log}},
                    .on_store_error = OnStoreError::reject}),
               400),
        300);
    EXPECT_EQ(passes(Node(options).guard({.idempotent = Idempotent{},
                                          .lock = Lock{},
                                          .concurrency = Concurrency{.max = 1, .shared = true}}),
                     2),
              1);
    EXPECT_THAT(redis.ask({"ACL", "LOG"}), testing::IsEmpty());
    EXPECT_THAT(redis.info("db3"), HasSubstr("keys="));
    EXPECT_EQ(redis.info("db0"), "");
  }
  EXPECT_THAT(ailments({.redis = "redis://app:p@ss:w/rd@" + redis.address(), .prefix = "other"}),
              testing::ElementsAre(AllOf(HasSubstr("NOPERM"), HasSubstr("grant"))));
}

TEST(Access, APasswordIsSentAndNeverLogged) {
  const RedisServer redis("requirepass hunter2\n");
  EXPECT_TRUE(works(store_at("redis://:hunter2@" + redis.address())));
  StoreOptions apart = store_at(redis.url());
  apart.password = "hunter2";
  EXPECT_TRUE(works(apart));
  EXPECT_THAT(complaint(store_at("redis://:hunter3@" + redis.address())),
              AllOf(HasSubstr("WRONGPASS"), Not(HasSubstr("hunter"))));
  EXPECT_THAT(ailments(store_at(redis.url())),
              testing::ElementsAre(HasSubstr("check the user and password")));
}

TEST(Access, ByUnixSocketOrHostName) {
  const TempDir files;
  const std::string path = files.path() / "redis.sock";
  const RedisServer redis("unixsocket " + path + "\n");
  ASSERT_TRUE(wait_until([&] { return std::filesystem::exists(path); }));
  EXPECT_TRUE(works(store_at("unix://" + path + "?db=2")));
  EXPECT_THAT(redis.info("db2"), HasSubstr("keys=1"));
  EXPECT_TRUE(works(store_at(fmt::format("redis://localhost:{}", redis.port()))));
}

class Tls : public testing::Test {
 protected:
  StoreOptions trusting(const std::string& authority, std::string_view host = "127.0.0.1") const {
    StoreOptions options = store_at(fmt::format("rediss://{}:{}", host, port));
    options.ca_file = authority;
    return options;
  }

  TempDir files;
  std::string server = make_certificate(files, "server");
  std::string client = make_certificate(files, "client");
  int port = free_port();
  RedisServer redis{
      fmt::format("tls-port {0}\ntls-cert-file {1}\ntls-key-file {1}.key\ntls-ca-cert-file "
                  "{2}\ntls-auth-clients no\n",
                  port, server, client)};
};

TEST_F(Tls, ChecksTheAuthorityAndTheName) {
  EXPECT_TRUE(works(trusting(server)));
  EXPECT_THAT(complaint(trusting("")), HasSubstr("certificate is not accepted"));
  EXPECT_THAT(complaint(trusting(client)), HasSubstr("certificate is not accepted"));
  EXPECT_THAT(complaint(trusting(server, "localhost")), HasSubstr("mismatch"));
}

TEST_F(Tls, ShowsAClientCertificate) {
  redis.ask({"CONFIG", "SET", "tls-auth-clients", "yes"});
  StoreOptions options = trusting(server);
  EXPECT_THAT(complaint(options), HasSubstr("Redis is down"));
  options.cert_file = client;
  options.key_file = client + ".key";
  EXPECT_TRUE(works(options));
}

TEST(Settings, MistakesNameTheirLineAndKeepThePassword) {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"store: { redis: 127.0.0.1:6379 }", "scheme is missing"},
      {"store: { redis: 'http://:hunter2@127.0.0.1' }", "scheme is not redis"},
      {"store: { redis: 'redis://:hunter2@127.0.0.1:99999' }", "port"},
      {"store: { redis: 'redis://:hunter2@127.0.0.1/x' }", "database number"},
      {"store: { redis: 'redis://127.0.0.1/0?replicas=all' }", "replicas=N from 0 to 9"},
      {"store: { redis: 'unix://redis.sock' }", "full path"},
      {"store: { redis: 'redis://127.0.0.1', prefix: '{a}' }", "store.prefix"},
      {"store: { redis: 'redis://127.0.0.1', ca_file: ca.pem }", "rediss://"},
      {"store: { redis: 'rediss://127.0.0.1', ca_file: absent.pem }", "absent.pem"},
      {"store: { prefix: shop }", "no address"},
      {"policies: { a: { on_store_error: deny } }", "local"},
      {"policies: { a: { limits: [{ sync: 2m }] } }", "sync"},
      {"policies: { a: { limits: [{ sync: 1s, algorithm: leaky_bucket }] } }", "token_bucket"},
      {"policies: { a: { shard_by: param.a, limits: [{ key: param.a }, { key: ip }] } }",
       "every key must hold"},
      {"policies: { a: { shard_by: param.a, limits: [{ key: param.a }, { key: exact(param.a) }] } "
       "}",
       "spelt one way"},
  };
  for (const auto& mistake : mistakes) {
    EXPECT_THAT([&] { return parse_rules("# first\n" + mistake.first); },
                testing::ThrowsMessage<ConfigError>(AllOf(
                    HasSubstr("rules:2"), HasSubstr(mistake.second), Not(HasSubstr("hunter2")))));
  }
}

TEST(Doctor, FindsNothingWrongWithAHealthyStoreOfAnyKind) {
  for (const StoreOptions& options :
       {store_at(shared<RedisServer>().url()), shared<SentinelSet>().store(),
        shared<Cluster>().store(), StoreOptions{}}) {
    EXPECT_THAT(ailments(options), testing::IsEmpty());
  }
  std::map<std::string, int> checks;
  for (const Finding& finding : diagnose(shared<Cluster>().store())) ++checks[finding.check];
  EXPECT_EQ(checks, (std::map<std::string, int>{{"clock", 3},
                                                {"connection", 3},
                                                {"eviction", 3},
                                                {"latency", 3},
                                                {"scripts", 3},
                                                {"version", 3}}));
}

TEST(Doctor, SaysWhatToChange) {
  const auto finds = [](const StoreOptions& options, std::string_view cause,
                        std::string_view remedy) {
    EXPECT_THAT(ailments(options),
                testing::ElementsAre(AllOf(HasSubstr(cause), HasSubstr(remedy))));
  };
  finds(store_at(fmt::format("redis://127.0.0.1:{}", free_port())), "refused",
        "check that Redis runs");
  const RedisServer evicting("maxmemory-policy allkeys-lru\n");
  finds(store_at(evicting.url()), "allkeys-lru", "noeviction");
  const RedisServer scriptless("user default on nopass ~* +@all -@scripting\n");
  finds(store_at(scriptless.url()), "EVAL failed", "grant");
  const RedisServer full("maxmemory 1\n");
  finds(store_at(full.url()), "OOM", "raise maxmemory");
  finds(store_at(shared<SentinelSet>().replica.url()), "it is a replica", "the primary");
  finds(store_at(shared<SentinelSet>().sentinels[0]->url()), "it is a Sentinel", "store.sentinel");
  StoreOptions misnamed = shared<SentinelSet>().store();
  misnamed.sentinel = "mian";
  misnamed.timeout = 2s;
  finds(misnamed, "no primary named mian", "sentinel monitor");
}

}  // namespace
}  // namespace sluice::test
