#include "metrics/measured.hpp"

#include <random>
#include <set>

#include <fmt/format.h>

#include "support/wait_until.hpp"
#include "text/json.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::MatchesRegex;
using testing::Not;

constexpr const char* logged_policies = R"(
policies:
  site: { match: /**, limits: [{ count: 12, name: all }] }
  sms:
    match: POST /sms/send
    limits:
      - { key: phone(param.to), count: 2, name: each }
      - { key: header.key, count: 1, name: trial, dry_run: true }
  reset: { match: "POST /reset/{token}", limits: [{ key: path.token, count: 3, name: tries }] }
  search: { match: POST /搜索 }
)";

/// The text of a member that is a string without escapes, or nothing.
std::string member(const std::string& line, const std::string& name) {
  const std::size_t at = line.find("\"" + name + "\":\"");
  if (at == std::string::npos) return "";
  const std::size_t start = at + name.size() + 4;
  return line.substr(start, line.find('"', start) - start);
}

class Logged : public Measured {
 protected:
  void log_with(const std::string& settings = "") {
    load("decision_log: { file: log, " + settings + " }" + logged_policies);
  }
  /// Ends the engine, which writes what is queued, and begins another.
  std::vector<std::string> finish(const std::string& file = "log") {
    engine.emplace(options());
    const std::vector<std::string> lines = lines_of(read_file(files.path() / file));
    for (const std::string& line : lines) EXPECT_TRUE(detail::is_json(line)) << line;
    return lines;
  }
};

TEST_F(Logged, ALineTellsTheDecision) {
  clock->set_wall(1'800'000'000s + 42us);
  log_with("secret: 0123456789abcdef");
  for (int i = 0; i < 3; ++i) (void)post("/sms/send?to=13800000000", ann, {{"Key", "k"}});
  (void)engine->guard("job \"1\"", {.limits = {{.key = "user"}}}).admit({.user = "42"});

  // The pseudonyms are those that Python's hmac module gives.
  const std::string call =
      R"({"time":"2027-01-15T08:00:00.000042Z","method":"POST","path":"/sms/send",)"
      R"("ip":"fd00:0f8b:53ca:53a6::","fields":{"param.to":"curkouofjjkodeid",)"
      R"("header.key":"hajzrigoeknomuky"},"policies":["sms","site"],)";
  EXPECT_THAT(
      finish(),
      ElementsAre(call + R"("outcome":"admitted"})",
                  call + R"("outcome":"admitted","would_refuse":["sms/trial"]})",
                  call + R"("outcome":"refused","status":429,"reason":"limited","policy":"sms",)"
                         R"("limit":"each","retry_after":60})",
                  R"({"time":"2027-01-15T08:00:00.000042Z","fields":{"user":"zvimkiedxrtgpsmc"},)"
                  R"("policies":["job \"1\""],"outcome":"admitted"})"));
}

TEST_F(Logged, NothingThatACallerChoseIsShown) {
  log_with();
  for (const char* target :
       {"/sms/send?to=s3cret&password=s3cret", "/reset/s3cret", "/reset/s3cret.json",
        "/s3cret.s3cret", "/sms/send;jsessionid=s3cret", "/sms/send.s3cret", "/sms/send%3Fs3cret",
        "/sms/send#s3cret", "http://ann:s3cret@host/sms/send", "http://s3cret/sms/send", "s3cret",
        "/\"\n\xff/s3cret", "/reset/s3cret%00"}) {
    const std::vector<Field> headers{{"Key", "s3cret"}, {"Cookie", "sid=s3cret"}};
    const HttpRequest request{
        .method = "s3cret", .target = target, .headers = headers, .peer = ann};
    (void)engine->route(request).admit(request);
    (void)post(target, ann, headers);
  }
  const std::vector<std::string> lines = finish();
  EXPECT_EQ(lines.size(), 26U);
  EXPECT_THAT(lines, testing::Each(Not(testing::ContainsRegex("[sS]3[cC]|203\\.0"))));
}

TEST_F(Logged, APathKeepsWhatPatternsNameHoweverItWasSpelt) {
  log_with("keep_segments: [Orders]");
  std::string deep;
  for (int i = 0; i < 3000; ++i) deep += "/a";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"/", "/"},
      {"/SMS/%73end/", "/sms/send"},
      {"/sms%2Fsend", "/sms/send"},
      {"/sms/send.v2.gz", "/sms/send\\.[a-z]{16}"},
      {"/reset/a.b.json", "/reset/[a-z]{16}\\.json"},
      {"/orders/ann@example.com", "/orders/[a-z]{16}"},
      {"/搜索", "/%E6%90%9C%E7%B4%A2"},
      {deep, "(/[a-z]{16}){31}"}};
  for (const auto& [target, path] : cases) (void)post(target);
  const std::vector<std::string> lines = finish();
  ASSERT_EQ(lines.size(), cases.size());
  for (std::size_t i = 0; i < cases.size(); ++i)
    EXPECT_THAT(member(lines[i], "path"), MatchesRegex(cases[i].second));
}

TEST_F(Logged, TheSameRulesDecideTheMaskedRequestsAlike) {
  log_with();
  std::mt19937 random(7);
  for (int i = 0; i < 300; ++i) {
    const auto n = random() % 40;
    const std::vector<std::string> targets{fmt::format("/sms/send?to=138000000{:02}", n),
                                           fmt::format("//SMS/send.json?to=%2B86138000000{:02}", n),
                                           fmt::format("/x/../reset/T{}", n % 9),
                                           fmt::format("/reset/t{}.json", n % 9),
                                           "/sms/send",
                                           "/other"};
    const std::string& target = targets[random() % targets.size()];
    const auto client = random() % 12;
    (void)post(target, client < 6 ? fmt::format("203.0.113.{}", client)
                                  : fmt::format("2001:db8:{}::{}", client, n));
  }
  const std::vector<std::string> lines = finish();
  ASSERT_EQ(lines.size(), 300U);

  load(logged_policies);
  std::set<std::string> refusers;
  for (const std::string& line : lines) {
    const Permit permit =
        post(member(line, "path") + "?to=" + member(line, "param.to"), member(line, "ip"));
    ASSERT_EQ(permit ? "" : permit.rejection().limit, member(line, "limit")) << line;
    refusers.insert(member(line, "limit"));
  }
  EXPECT_THAT(refusers, ElementsAre("", "all", "each", "tries"));
}

TEST_F(Logged, PseudonymsOutliveAReloadButOnlyASecretOutlivesTheEngine) {
  for (const char* settings : {"", "", "secret: 0123456789abcdef", "secret: 0123456789abcdef"}) {
    for (int i = 0; i < 2; ++i) {
      log_with(settings);
      (void)post("/");
    }
    finish();
  }
  std::vector<std::string> addresses;
  for (const std::string& line : finish()) addresses.push_back(member(line, "ip"));
  const std::string first = addresses.at(0);
  const std::string second = addresses.at(2);
  const std::string keyed = addresses.at(4);
  EXPECT_THAT(addresses, ElementsAre(first, first, second, second, keyed, keyed, keyed, keyed));
  EXPECT_EQ(std::set({first, second, keyed}).size(), 3U);
}

TEST_F(Logged, OnlyRefusedKeepsDryRunsToo) {
  log_with("only_refused: true");
  for (int i = 0; i < 3; ++i) (void)post("/sms/send?to=1");
  EXPECT_THAT(finish(), ElementsAre(HasSubstr("would_refuse"), HasSubstr("\"refused\"")));
}

TEST_F(Logged, ALoadOpensTheFileAgainOrEndsTheLog) {
  log_with();
  (void)post("/sms/send");
  std::filesystem::rename(files.path() / "log", files.path() / "log.1");
  log_with();
  (void)post("/");
  load(logged_policies);
  (void)post("/reset/1");
  EXPECT_THAT(finish("log.1"), ElementsAre(HasSubstr("\"/sms/send\"")));
  EXPECT_THAT(finish(), ElementsAre(HasSubstr("\"/\"")));
}

TEST_F(Logged, AQueuedCallHasItsArrivalAndItsWait) {
  load(R"(
decision_log: log
policies:
  p: { match: /**, limits: [{ count: 1, per: 1500ms, algorithm: leaky_bucket, max_wait: 5s }] }
)");
  EXPECT_TRUE(post("/"));
  const HttpRequest request{.method = "GET", .target = "/", .peer = ann};
  engine->route(request).admit(request, [](Permit) {});
  clock->advance(1500ms);
  ASSERT_TRUE(wait_until([&] { return engine->metrics().log_lines_written == 2; }));
  EXPECT_THAT(finish().at(1), MatchesRegex(".*T00:00:00.000000Z.*GET.*\"waited\":1.5\\}"));
}

TEST_F(Logged, GoesToStandardOutput) {
  testing::internal::CaptureStdout();
  load(std::string("decision_log: '-'") + logged_policies);
  (void)post("/");
  finish();
  EXPECT_THAT(lines_of(testing::internal::GetCapturedStdout()), ElementsAre(HasSubstr("admitted")));
}

TEST_F(Logged, BadSettingsAreRefusedWithTheirCause) {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"{ max_rate: 5 }", "file: is needed"},
      {"{ file: log, secret: short }", "under 16 bytes"},
      {"{ file: log, max_rate: 0 }", "out of range"},
      {"{ file: log, max_size: 0B }", "no room"},
      {"{ file: log, keep_segments: [/api/x] }", "holds a slash"}};
  for (const auto& [settings, cause] : mistakes) {
    EXPECT_THAT([&] { (void)rules_of("decision_log: " + settings); },
                testing::ThrowsMessage<ConfigError>(
                    testing::AllOf(HasSubstr("rules.yaml:2"), HasSubstr(cause))));
  }
  EXPECT_THAT([&] { engine->load({.decision_log = DecisionLog{}}); },
              testing::ThrowsMessage<ConfigError>(HasSubstr("decision_log.file: is needed")));
}

}  // namespace
}  // namespace sluice::test
