#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sluice/rules.hpp>

#include "support/child_process.hpp"
#include "support/http_client.hpp"
#include "support/test_upstream.hpp"

namespace sluice::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::MatchesRegex;
using Words = std::vector<std::string>;

class Init : public testing::Test {
 protected:
  /// Runs the command in `directory`, and keeps what it printed.
  int command(Words words) {
    words.insert(words.begin(), {"env", "-C", directory.path(), SLUICE_COMMAND});
    ChildProcess process(words);
    const int status = process.wait().value_or(-1);
    printed = process.out() + process.err();
    return status;
  }

  [[nodiscard]] std::string text_of(const char* name) const {
    return read_file(directory.path() / name);
  }

  TempDir directory;
  fs::path file = directory.path() / "rules.yaml";
  std::string printed;
};

TEST_F(Init, EveryCombinationOfRecipesPassesCheck) {
  const Words names{"login", "register", "sms", "order", "callback"};
  const Words fronts{"none", "local", "10.0.0.0/8,fd00::/8"};
  for (unsigned bits = 1; bits < 1U << names.size(); ++bits) {
    Words words{"init", "--force", "--phone-country", "86", "--behind", fronts[bits % 3]};
    if (bits % 4 < 2) words.insert(words.end(), {"--admin", "127.0.0.1:9090"});
    std::set<std::string> chosen;
    for (std::size_t i = 0; i < names.size(); ++i) {
      if ((bits >> i & 1) != 0) chosen.insert(words.emplace_back(names[i]));
    }
    ASSERT_EQ(command(words), 0) << printed;
    ASSERT_EQ(command({"check", "rules.yaml"}), 0) << printed;
    std::set<std::string> written;
    for (const auto& named : read_rules(file).policies) written.insert(named.first);
    EXPECT_EQ(written, chosen);
  }
}

TEST_F(Init, TrustsOnlyWhatIsSaidToStandInFront) {
  ASSERT_EQ(command({"init", "login", "--behind", "none"}), 0);
  EXPECT_EQ(read_rules(file).trusted_proxies, Words{});
  EXPECT_EQ(read_rules(file).listen, "0.0.0.0:8080");
  ASSERT_EQ(command({"init", "login", "--behind", "local", "--force"}), 0);
  EXPECT_EQ(read_rules(file).trusted_proxies, (Words{"127.0.0.1", "::1"}));
  EXPECT_EQ(read_rules(file).listen, "127.0.0.1:8080");
}

TEST_F(Init, BadArgumentsGetTheirCauseAndWriteNothing) {
  const std::vector<std::pair<Words, std::string>> mistakes{
      {{}, "--behind none"},
      {{"--behind", "none,local"}, "cannot go with"},
      {{"--behind", "0.0.0.0/0"}, "pick its address"},
      {{"--behind", "nginx"}, "trusted_proxies"},
      {{"--behind", "none", "sms"}, "--phone-country"},
      {{"--behind", "none", "logon"}, "no recipe 'logon'"},
      {{"--behind", "none", "login=signin"}, "match"},
      {{"--behind", "none", "login="}, "match"},
      {{"--behind", "none", "--account-field", "a + ip"}, "--account-field"},
      {{"--behind", "none", "--upstream", "http://127.0.0.1:8080"}, "would loop"},
      {{"--behind", "none", "--listen", "127.0.0.1:1\nstore: memory"}, "listen"}};
  for (auto [words, cause] : mistakes) {
    words.insert(words.begin(), {"init", "callback"});
    EXPECT_EQ(command(words), 2) << cause;
    EXPECT_THAT(printed, HasSubstr(cause));
    ASSERT_TRUE(fs::is_empty(directory.path())) << cause;
  }
}

TEST_F(Init, ReplacesAFileOnlyWhenToldAndKeepsItsMode) {
  directory.write("rules.yaml", "# mine\n");
  fs::permissions(file, fs::perms{0640});
  EXPECT_EQ(command({"init", "callback", "--behind", "none"}), 2);
  EXPECT_THAT(printed, HasSubstr("--force"));
  EXPECT_EQ(text_of("rules.yaml"), "# mine\n");
  EXPECT_EQ(text_of("partner.secret"), "");
  EXPECT_EQ(command({"init", "callback", "--behind", "none", "--force"}), 0);
  EXPECT_THAT(text_of("rules.yaml"), HasSubstr("rfc9421"));
  EXPECT_EQ(fs::status(file).permissions(), fs::perms{0640});
}

TEST_F(Init, SecretsAreNewPrivateOutsideTheRulesAndNeverReplaced) {
  const Words words{"init", "callback", "--behind", "none", "--admin", "127.0.0.1:9090", "--force"};
  ASSERT_EQ(command(words), 0) << printed;
  const std::string secret = text_of("partner.secret");
  EXPECT_THAT(secret, MatchesRegex("[0-9a-f]{64}\n"));
  EXPECT_NE(text_of("admin.token"), secret);
  EXPECT_THAT(text_of("rules.yaml") + printed, testing::Not(HasSubstr(secret.substr(0, 16))));
  for (const char* name : {"partner.secret", "admin.token"})
    EXPECT_EQ(fs::status(directory.path() / name).permissions(), fs::perms{0600});
  ASSERT_EQ(command(words), 0);
  EXPECT_EQ(text_of("partner.secret"), secret);
}

TEST_F(Init, OnStandardOutputSecretsComeFromTheEnvironment) {
  ASSERT_EQ(command({"init", "callback", "--behind", "none", "-o", "-"}), 0);
  EXPECT_THAT(printed, HasSubstr("secrets: [{ env: PARTNER_SECRET }]"));
  EXPECT_TRUE(fs::is_empty(directory.path()));
}

TEST_F(Init, PathsStayText) {
  ASSERT_EQ(command({"init", "order=/a,b/@listen@/{id}", "order=PUT /订单", "--behind", "none"}), 0)
      << printed;
  EXPECT_THAT(read_rules(file).policies.at("order").match,
              ElementsAre("POST /a,b/@listen@/{id}", "PUT /订单"));
}

TEST_F(Init, EveryRecipeProtectsThroughServe) {
  const TestUpstream upstream;  // It answers 200 even to a wrong password.
  ASSERT_EQ(command({"init", "--behind", "local", "--phone-country", "86", "--phone-field", "tel",
                     "--listen", "127.0.0.1:0", "--upstream", upstream.url()}),
            0);
  const ChildProcess proxy({SLUICE_COMMAND, "serve", file, "--threads", "1"});
  constexpr std::string_view announcement = "listening on 127.0.0.1:";
  ASSERT_TRUE(wait_until([&] { return proxy.err().find(announcement) != std::string::npos; }));
  const int port =
      std::stoi(proxy.err().substr(proxy.err().find(announcement) + announcement.size()));

  // How many pass, of requests whose body and client have their number in place of each {}.
  const auto passed = [&](int tries, const char* line, const char* body, const char* client) {
    int count = 0;
    for (int i = 0; i < tries; ++i) {
      const std::string from = fmt::format(fmt::runtime(client), i);
      const HttpMessage reply = fetch(port, line, "X-Forwarded-For: " + from + "\r\n",
                                      fmt::format(fmt::runtime(body), i));
      count += reply.status() == 200 ? 1 : 0;
    }
    return count;
  };
  EXPECT_EQ(passed(15, "POST /login", "account=ann&password={}", "203.0.113.1"), 10);
  EXPECT_EQ(passed(35, "POST /login", "account=user{}", "203.0.113.2"), 30);
  EXPECT_EQ(passed(105, "POST /login", "account=bob", "198.51.100.{}"), 100);
  EXPECT_EQ(passed(15, "POST /register", "account=user{}", "203.0.113.1"), 10);
  EXPECT_EQ(passed(3, "POST /sms/send", "tel=13800000000", "198.51.100.{}"), 1);
  EXPECT_EQ(passed(25, "POST /sms/send", "tel=139000000{:02}", "203.0.113.1"), 20);
  EXPECT_EQ(passed(2, "POST /orders", "item=book", "203.0.113.1"), 1);
  EXPECT_EQ(passed(1, "POST /partner/callback", "paid=1", "203.0.113.1"), 0);

  const std::string url = fmt::format("http://127.0.0.1:{}/partner/callback", port);
  ASSERT_EQ(command({"sign", "rules.yaml", url, "-d", "paid=1", "--curl"}), 0) << printed;
  ChildProcess curl({"sh", "-c", printed}, {"no_proxy=*"});
  EXPECT_EQ(curl.wait(), 0);
  EXPECT_EQ(curl.out(), "ok");
}

}  // namespace
}  // namespace sluice::test
