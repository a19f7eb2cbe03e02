#include <csignal>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sluice/version.hpp>

#include "support/child_process.hpp"
#include "support/http_client.hpp"
#include "support/temp_dir.hpp"
#include "support/test_upstream.hpp"

namespace sluice::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr const char* program = SLUICE_BIN_DIR "/sluice";

struct Outcome {
  int status;
  std::string out;
  std::string err;
};

Outcome sluice(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), program);
  ChildProcess process(arguments);
  const int status = process.wait().value_or(-1);
  return {status, process.out(), process.err()};
}

class Commands : public testing::Test {
 protected:
  [[nodiscard]] std::string explain(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {"explain", rules});
    const Outcome outcome = sluice(arguments);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.out;
  }

  TempDir directory;
  std::string rules = directory.write("rules.yaml", R"(
trusted_proxies: [127.0.0.1]
phone_country: 86
policies:
  sms:
    match: POST /sms/send
    limits:
      - { key: phone(param.mobile), count: 1, per: 1m }
      - { key: ip, count: 20, per: 1h }
)");
};

TEST_F(Commands, EachHasHelp) {
  EXPECT_EQ(sluice({"--version"}).out, fmt::format("sluice {}\n", version()));
  for (const char* command : {"serve", "check", "explain"}) {
    EXPECT_THAT(sluice({"--help"}).out, HasSubstr(command));
    const Outcome help = sluice({command, "--help"});
    EXPECT_EQ(help.status, 0);
    EXPECT_THAT(help.out, HasSubstr("RULES"));
  }
}

TEST_F(Commands, UsageErrorsExitWith2) {
  const std::vector<std::vector<std::string>> mistakes{{},
                                                       {"chekc", rules},
                                                       {"check"},
                                                       {"check", rules, "extra"},
                                                       {"serve", rules, "--threads", "0"},
                                                       {"explain", rules},
                                                       {"explain", rules, "sms/send"},
                                                       {"explain", rules, "-H", "no colon", "/"},
                                                       {"explain", rules, "--peer", "nginx", "/"},
                                                       {"explain", rules, "-d", "@absent", "/"}};
  for (const auto& arguments : mistakes) {
    const Outcome outcome = sluice(arguments);
    EXPECT_EQ(outcome.status, 2) << fmt::format("{}", fmt::join(arguments, " "));
    EXPECT_EQ(outcome.out, "");
    EXPECT_NE(outcome.err, "");
  }
}

TEST_F(Commands, CheckSummarisesAGoodFile) {
  const Outcome outcome = sluice({"check", rules});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.out, rules + ": OK, 1 policy\n  sms: 2 limits on POST /sms/send\n");
}

TEST_F(Commands, EachAnswersABadFileWithItsLineAndExit2) {
  const std::string bad =
      directory.write("bad.yaml", "policies:\n  a:\n    limits: [{ per: 60 }]\n");
  for (const Outcome& outcome :
       {sluice({"check", bad}), sluice({"serve", bad}), sluice({"explain", bad, "/"})}) {
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, AllOf(StartsWith(bad + ":3: "), HasSubstr("as in 60s")));
  }
}

TEST_F(Commands, OnlyServeNeedsAnAddress) {
  const Outcome outcome = sluice({"serve", rules});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("listen: is needed to serve"));
}

TEST_F(Commands, ServeProxiesUntilItIsStopped) {
  const TestUpstream upstream;
  const int port = free_port();
  const std::string file =
      directory.write("serve.yaml", fmt::format("listen: 127.0.0.1:{}\nupstream: {}\n{}", port,
                                                upstream.url(), read_file(rules)));
  ChildProcess server({program, "serve", file, "--threads", "1"});
  ASSERT_TRUE(wait_until([&] { return is_listening(port); })) << server.err();
  EXPECT_EQ(fetch(port, "POST /sms/send?mobile=13800000000").status(), 200);
  EXPECT_EQ(fetch(port, "POST /sms/send?mobile=13800000000").status(), 429);
  server.signal(SIGTERM);
  EXPECT_EQ(server.wait(), 0);
}

TEST_F(Commands, ExplainTakesABodyAsCurlDoes) {
  const auto counted =
      AllOf(HasSubstr("Request POST"), HasSubstr("Policy sms matches POST /sms/send"),
            HasSubstr("8613800000000"));
  const std::string file = directory.write("body", "mobile=1380000\r\n0000\n");
  EXPECT_THAT(explain({"-d", "a=1", "-d", "mobile=13800000000", "/sms/send"}), counted);
  EXPECT_THAT(explain({"http://localhost:8080/sms/send", "-d", "@" + file}), counted);
  EXPECT_THAT(explain({"-H", "content-type: application/json", "-d",
                       R"({"mobile":"138 0000 0000"})", "/sms/send"}),
              counted);
  EXPECT_THAT(explain({"-XPOST", "/sms/send?mobile=13800000000"}), counted);

  const std::string parts = directory.write(
      "parts",
      "--b\r\nContent-Disposition: form-data; name=mobile\r\n\r\n13800000000\r\n--b--\r\n");
  EXPECT_THAT(explain({"-H", "Content-Type: multipart/form-data; boundary=b", "--data-binary",
                       "@" + parts, "/sms/send"}),
              counted);
}

TEST_F(Commands, ExplainShowsASharedKeyOnce) {
  rules =
      directory.write("shared.yaml", "policies: {a: {match: /, limits: [{per: 1m}, {per: 1d}]}}");
  EXPECT_THAT(explain({"/"}), HasSubstr("  Limit 100 per 1m\n  Limit 100 per 1d\n    key ip = "));
}

TEST_F(Commands, ExplainShowsWhoseAddressIsBelieved) {
  const std::string forwarded = "X-Forwarded-For: 203.0.113.5";
  EXPECT_THAT(explain({"-H", forwarded, "/"}), HasSubstr("Client 203.0.113.5"));
  EXPECT_THAT(explain({"-H", forwarded, "--peer", "198.51.100.1", "/"}),
              HasSubstr("Client 198.51.100.1"));
}

TEST_F(Commands, ExplainSaysWhatBecomesOfTheRequest) {
  EXPECT_THAT(explain({"/sms/send"}), HasSubstr("No policy matches"));
  EXPECT_THAT(explain({"-d", "mobile=1", "/sms/send?mobile=2"}), HasSubstr("Refused with 400"));
  EXPECT_THAT(explain({"-X", "OPTIONS", "-H", "Origin: https://shop.test", "-H",
                       "Access-Control-Request-Method: POST", "/sms/send"}),
              HasSubstr("preflight"));
}

TEST_F(Commands, ExplainEscapesControlCharacters) {
  EXPECT_THAT(explain({"-d", "mobile=%1B[2J%C2%9B", "/sms/send?\x1B[2J"}),
              AllOf(HasSubstr("\\x1B[2J"), Not(HasSubstr("\x1B")), Not(HasSubstr("\xC2\x9B"))));
}

}  // namespace
}  // namespace sluice::test
