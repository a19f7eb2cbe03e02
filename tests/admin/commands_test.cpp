#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "admin/served.hpp"
#include "redis/servers.hpp"
#include "support/certificate.hpp"

namespace sluice::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

const std::string one_an_hour =
    "policies:\n  p: {match: /**, limits: [{key: ip + param.name, count: 1, per: 1h}]}\n";

MATCHER_P2(exits, status, words, "") {
  *result_listener << "it gave " << arg.status << ": " << arg.out << arg.err;
  return arg.status == status && (arg.out + arg.err).find(words) != std::string::npos;
}

TEST(Commands, ABanIsPlacedShownAndLifted) {
  const Served node(one_an_hour);
  EXPECT_THAT(node.run("ban", {"name=eve"}), exits(1, "Nobody was banned"));
  EXPECT_THAT(node.run("reset", {"name=eve"}), exits(1, "No limit counts by these fields alone"));
  EXPECT_THAT(node.run("ban", {"name=eve", "ip=203.0.113.5", "--for", "2d"}),
              exits(0, "BANNED for "));
  const HttpMessage refused = node.request("GET /?name=Eve");
  EXPECT_EQ(refused.status(), 429);
  EXPECT_GT(std::stoi(refused.header("Retry-After").value()), 47 * 3600);
  EXPECT_EQ(node.run("inspect", {"name=eve", "--json"}).json().at("blocked"), true);
  EXPECT_THAT(node.run("reset", {"name=eve", "--related"}), exits(0, "Reset 1 of these"));
  EXPECT_EQ(node.request("GET /?name=Eve").status(), 200);
}

TEST(Commands, ACallersTextCannotSteerTheTerminal) {
  const Served node(one_an_hour);
  for (int i = 0; i < 2; ++i) (void)node.request("GET /?name=a%1B%5B2J%C2%9Bb");
  EXPECT_THAT(node.run("inspect", {"ip=203.0.113.5"}).out,
              AllOf(HasSubstr("a\\x1B[2j\\xC2\\x9Bb"), Not(HasSubstr("\x1B"))));
  EXPECT_THAT(node.run("inspect", {"ip=203.0.113.5", "--json"}).out,
              HasSubstr("a\\u001b[2j\\u009bb"));
}

TEST(Commands, BadInputexitsWith2AndChangesNothing) {
  const Served node(one_an_hour);
  const std::string before = node.run("rules").out;
  EXPECT_THAT(node.run("reset", {"eve"}), exits(2, "FIELD=VALUE"));
  EXPECT_THAT(node.run("reset"), exits(2, "name nobody"));
  EXPECT_THAT(node.run("reset", {"param.nmae=eve"}), exits(2, "read ip, param.name"));
  EXPECT_THAT(node.run("reset", {"name=\xFF"}), exits(2, "UTF-8"));
  EXPECT_THAT(node.run("ban", {"ip=203.0.113.5", "--for", "30"}), exits(2, "such as 30m"));
  const auto apply = [&](std::string_view text) {
    return node.run("rules", {"apply", node.files.write("new.yaml", text)});
  };
  EXPECT_THAT(apply("p:\n  match: /\n  limitz: []\n"), exits(2, "new.yaml:3: "));
  EXPECT_THAT(apply("\n"), exits(2, "is empty"));
  EXPECT_THAT(apply(one_an_hour), exits(2, "only what stands under it"));
  EXPECT_THAT(node.run("rules", {"rollback"}), exits(1, "no earlier version"));
  EXPECT_THAT(
      node.run("rules", {"apply", node.files.write("new.yaml", "{}"), "--expect", "000000000000"}),
      exits(1, "sluice: "));
  EXPECT_EQ(node.run("rules").out, before);

  EXPECT_THAT(apply("\uFEFFq:\r\n  match: /\r\n  limits: [{key: global}]\r\n"),
              exits(0, "is in force"));
  EXPECT_THAT(read_file(node.files.path() / "rules.yaml"), HasSubstr("key: global"));
}

TEST(Commands, TheyNeedTheAdminTokenAndNoOtherSecret) {
  const Served node("apps: {partner: {secrets: [{env: PARTNER_SECRET}]}}\n" + one_an_hour, "",
                    {"PARTNER_SECRET=0123456789abcdef0123456789abcdef"});
  EXPECT_THAT(node.run("check"), exits(2, "PARTNER_SECRET"));
  EXPECT_THAT(node.run("locks"), exits(0, "No lock is held"));
  EXPECT_THAT(node.run("locks", {"--force", "lock:none"}), exits(1, "not held"));
  EXPECT_THAT(node.run("locks", {"--address", fmt::format("127.0.0.1:{}", free_port())}),
              exits(1, "check that sluice serve is running"));
  const std::string stranger = node.copy_of_rules("{file: token}", "another-token-of-some-length");
  EXPECT_THAT(Served::run_with(stranger, "locks"), exits(1, "refused the token"));
  node.files.write("token", "");
  EXPECT_THAT(node.run("locks"), exits(2, "rules.yaml:4: admin.token"));
  node.files.write("rules.yaml", "policies: {}");
  EXPECT_THAT(node.run("locks"), exits(2, "has no admin section"));
  node.files.write("rules.yaml", "\npolicies: {p: {limitz: []}}");
  EXPECT_THAT(node.run("locks"), exits(2, "rules.yaml:2: "));
}

TEST(Commands, OverTlsTheyTrustTheFilesOwnCertificateAlone) {
  const TempDir keys;
  const std::string certificate = make_certificate(keys, "admin", "DNS:admin.example");
  const Served node(one_an_hour,
                    fmt::format(", tls: {{cert_file: {0}, key_file: {0}.key}}", certificate));
  EXPECT_THAT(node.run("rules", {"nodes"}), exits(0, std::to_string(node.process->pid())));
  const std::string other = node.copy_of_rules(certificate, make_certificate(keys, "other"));
  EXPECT_THAT(Served::run_with(other, "rules", {"nodes"}), exits(1, "certificate"));
}

TEST(Commands, EachNeedsOnlyTheSecretsAndKeysThatItUses) {
  const RedisServer redis;
  const TempDir keys;
  const std::string tls =
      fmt::format("tls: {{cert_file: {0}, key_file: {0}.key}}", make_certificate(keys, "own"));
  const Served node(tls + "\nstore: {redis: {file: " + keys.write("url", redis.url()).string() +
                        "}, timeout: 20s}\n" + one_an_hour,
                    ", " + tls);
  remove(keys.path() / "own.key");
  EXPECT_THAT(node.run("check"), exits(2, "own.key"));
  EXPECT_THAT(node.run("locks"), exits(0, "No lock is held"));
  remove(node.files.path() / "token");
  EXPECT_THAT(node.run("locks"), exits(2, "admin.token"));
  EXPECT_THAT(node.run("explain", {"/"}), exits(0, "Policy p matches"));
  EXPECT_THAT(node.run("lock", {"job", "--at-least", "0s", "--", "echo", "ran"}), exits(0, "ran"));
  EXPECT_THAT(node.run("doctor"), exits(0, "eviction"));
  remove(keys.path() / "url");
  for (const char* command : {"doctor", "deferred"})
    EXPECT_THAT(node.run(command), exits(2, "store.redis"));
  node.files.write("token", admin_token);
  EXPECT_THAT(node.run("locks"), exits(0, "No lock is held"));
  node.files.write("rules.yaml",
                   "user: {jwt: {secret: {env: NOT_SET}}}\npolicies: {p: {limitz: []}}");
  EXPECT_THAT(node.run("locks"), exits(2, "rules.yaml:2: "));
}

TEST(Commands, ExplainUsesTheEditThatIsInForceOnRedis) {
  RedisServer redis;
  const Served node("store: {redis: '" + redis.url() + "', timeout: 20s}\n" + one_an_hour);
  EXPECT_THAT(node.run("explain", {"/"}).out, AllOf(HasSubstr("Policy p"), Not(HasSubstr("Edit"))));
  ASSERT_EQ(node.run("rules", {"apply", node.files.write("new.yaml", "q: {match: /**}")}).status,
            0);
  EXPECT_THAT(node.run("explain", {"/"}).out,
              AllOf(HasSubstr("Policy q"), HasSubstr("is in force on Redis")));
  EXPECT_THAT(node.run("check"), exits(0, "An edit on Redis may be in force"));
  redis.kill();
  const Ran blind = node.run("explain", {"/"});
  EXPECT_THAT(blind, exits(0, "Policy p"));
  EXPECT_THAT(blind.err, HasSubstr("using the file's policies"));
}

TEST(Commands, AThousandPoliciesStayInTheFiguresAndOutOfAReport) {
  const RedisServer redis;
  std::string rules = "store: {redis: '" + redis.url() + "', timeout: 20s}\n" + one_an_hour;
  for (int i = 1; i < 1000; ++i)
    rules +=
        fmt::format("  p{0}: {{match: /p{0}, limits: [{{key: ip}}, {{key: param.account}}]}}\n", i);
  const Served first(rules);
  const Served second(rules);
  EXPECT_EQ(second.request("GET /p7").status(), 200);
  Json fleet;
  EXPECT_TRUE(wait_until([&] {
    fleet = Json::parse(first.api("GET /api/status").body).at("fleet");
    return fleet.at("admitted") == 1;
  }));
  EXPECT_EQ(fleet.at("policies").size(), 1000);
  EXPECT_THAT(first.run("inspect", {"name=ann"}).out,
              AllOf(HasSubstr("not read: needs ip"), HasSubstr("They need ip, param.account."),
                    Not(HasSubstr("p999"))));
}

}  // namespace
}  // namespace sluice::test
