#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "admin/served.hpp"
#include "redis/servers.hpp"

// One incident over two nodes and Redis, through the commands alone.
namespace sluice::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Incident : public testing::Test {
 protected:
  void unblock_a_phone() const {
    EXPECT_EQ(a.request("POST /sms?mobile=13800000000").status(), 200);
    EXPECT_EQ(b.request("POST /sms?mobile=%2B8613800000000").status(), 429);
    EXPECT_THAT(a.run("inspect", {"param.mobile=138", "0000", "0000"}).out,
                ContainsRegex("sms +1 per 1d by phone.* 0/1 +BLOCKED for (1d|23h 59m)"));
    const Ran reset = a.run("reset", {"param.mobile=138 0000 0000"});
    EXPECT_EQ(reset.status, 0) << reset.out << reset.err;
    EXPECT_EQ(b.request("POST /sms?mobile=13800000000").status(), 200);
    EXPECT_THAT(a.process->err(),
                AllOf(HasSubstr("reset param.mobile=***000: 1 changed"), Not(HasSubstr("138 0"))));
  }

  /// Only the other node has seen the customer, who does not know her address.
  void unblock_an_account() const {
    for (const int status : {401, 401, 429})
      EXPECT_EQ(b.request("POST /login?account=Ann", "198.51.100.7").status(), status);
    Ran found;
    EXPECT_TRUE(wait_until([&] {
      return (found = a.run("inspect", {"account=ann"})).out.find("BANNED") != std::string::npos;
    }));
    EXPECT_THAT(found.out, AllOf(HasSubstr("not read: needs ip"),
                                 HasSubstr("ip=198.51.100.7 param.account=ann")));
    const Ran vague = a.run("reset", {"account=ann"});
    EXPECT_EQ(vague.status, 1);
    EXPECT_THAT(vague.out, HasSubstr("Nothing was reset. Still blocked."));
    EXPECT_EQ(a.run("reset", {"account=ann", "ip=198.51.100.7"}).status, 0);
    EXPECT_EQ(b.request("POST /login?account=Ann", "198.51.100.7").status(), 401);
  }

  /// Returns the version, once both nodes run it.
  std::string change(const Served& through, std::vector<std::string> arguments) const {
    arguments.emplace_back("--json");
    const Ran ran = through.run("rules", arguments);
    EXPECT_EQ(ran.status, 0) << ran.err;
    std::string version = ran.json().at("version");
    EXPECT_TRUE(wait_until([&] {
      const Json nodes = a.run("rules", {"nodes", "--json"}).json().at("nodes");
      return nodes.size() == 2 && nodes[0]["rules_version"] == version &&
             nodes[1]["rules_version"] == version;
    }));
    return version;
  }

  /// The statuses of one address that tries three new numbers, on alternate nodes.
  std::vector<int> spray() {
    std::vector<int> statuses;
    for (const Served* node : {&a, &b, &a})
      statuses.push_back(
          node->request(fmt::format("POST /sms?mobile={}", ++number), "192.0.2.66").status());
    return statuses;
  }

  const RedisServer redis;
  const std::string rules = "store: {redis: '" + redis.url() + R"(', timeout: 20s}
phone_country: 86
policies:
  login:
    match: POST /login
    failure: { status: 401 }
    limits:
      - { key: ip + param.account, count: 2, per: 10m, counts: failures, ban: 30m }
  sms:
    match: POST /sms
    limits:
      - { key: phone(param.mobile), count: 1, per: 1d }
)";
  const Served a{rules};
  const Served b{rules};
  std::int64_t number = 13900000000;
};

TEST_F(Incident, ACustomerIsUnblockedAndALimitIsTriedPromotedAndRolledBack) {
  unblock_a_phone();
  unblock_an_account();

  const std::string original = a.run("rules").out;
  const std::string first = a.run("rules", {"show", "--json"}).json().at("version");
  const auto with_limit = [&](const std::string& more) -> std::string {
    return a.files.write("edit.yaml",
                         original + "    - { key: ip, count: 2, per: 1h" + more + " }\n");
  };
  const std::string trial =
      change(a, {"apply", with_limit(", dry_run: true"), "--note", "try 2 an hour"});
  EXPECT_EQ(spray(), (std::vector{200, 200, 200}));
  EXPECT_THAT(b.run("inspect", {"ip=192.0.2.66"}).out, ContainsRegex("would refuse for .*dry run"));

  change(b, {"apply", with_limit(""), "--expect", trial});
  EXPECT_EQ(spray(), (std::vector{429, 429, 429}));
  EXPECT_THAT(a.run("rules", {"history"}).out, ContainsRegex(trial + ".* edit +try 2 an hour"));

  EXPECT_EQ(change(a, {"rollback"}), trial);
  EXPECT_EQ(spray(), (std::vector{200, 200, 200}));
  EXPECT_EQ(change(b, {"rollback", first}), first);
  EXPECT_EQ(b.run("rules").out, original);
  EXPECT_EQ(a.request("POST /sms?mobile=13800000000").status(), 429);

  EXPECT_TRUE(wait_until([&] {
    const Json sms = Json::parse(a.api("GET /api/status").body)["fleet"]["policies"][1];
    return sms["admitted"] == 8 && sms["refused"] == 5 && sms["would_refuse"] == 4;
  }));
}

}  // namespace
}  // namespace sluice::test
