#include <simdjson.h>

#include <filesystem>
#include <string>
#include <vector>

#include "replay/fixture.hpp"
#include "support/child_process.hpp"
#include "support/socket.hpp"

namespace sluice::test {
namespace {

class ReplayCommand : public Replay {
 protected:
  /// Runs a line of shell in the directory, where `sluice` is the command.
  int shell(const std::string& line) {
    ChildProcess process({"sh", "-c", R"(cd "$1" && PATH="$2:$PATH" && eval "$3")", "sh",
                          directory.path(), SLUICE_BIN_DIR, line},
                         {"XDG_STATE_HOME=" + directory.path().string()});
    const int status = process.wait().value_or(-1);
    out = process.out();
    err = process.err();
    return status;
  }

  simdjson::dom::element json(std::string_view pointer) {
    return parser.parse(out).at_pointer(pointer).value();
  }
  std::uint64_t number(std::string_view pointer) { return json(pointer).get_uint64().value(); }

  void SetUp() override {
    directory.write("rules.yaml", two_a_minute);
    directory.write("a.log", times(5, {}) + "oops\n");
  }

  std::string out;
  std::string err;
  simdjson::dom::parser parser;
};

TEST_F(ReplayCommand, PrintsTheTotalsAsJson) {
  for (const char* line :
       {"sluice replay rules.yaml a.log --json", "gzip < a.log | sluice replay --json rules.yaml -",
        "sluice replay rules.yaml --json < a.log",
        "cat a.log | sluice replay rules.yaml /dev/stdin --json"}) {
    ASSERT_EQ(shell(line), 0) << err;
    EXPECT_EQ(number("/requests"), 5);
    EXPECT_EQ(number("/admitted"), 2);
    EXPECT_EQ(number("/refused"), 3);
    EXPECT_EQ(number("/skipped"), 1);
    EXPECT_EQ(number("/first_skipped/0/line"), 6);
    EXPECT_EQ(number("/limits/0/peaks/max"), 5);
    EXPECT_EQ(number("/limits/0/suggestion/count"), 8);
    EXPECT_EQ(err, "");
  }
}

TEST_F(ReplayCommand, PrintsATable) {
  ASSERT_EQ(shell("sluice replay rules.yaml a.log"), 0) << err;
  EXPECT_THAT(
      out, AllOf(HasSubstr("5 requests from 2026-03-01 00:00:00"), HasSubstr("3  60.0%  refused"),
                 HasSubstr("p/2 per 1m by ip"), HasSubstr("Suggested: 8 per 1m."),
                 HasSubstr("5     3     5  203.0.113.5"), HasSubstr("a.log line 6")));
}

TEST_F(ReplayCommand, TouchesNothingThatTheRulesNameAndNeedsNoSecret) {
  const Listener servers;
  directory.write("rules.yaml",
                  fmt::format(R"(
listen: 127.0.0.1:1
tls: {{ cert_file: absent.pem, key_file: absent.key }}
upstream: http://127.0.0.1:{0}
trusted_proxies: []
store: {{ redis: "redis://127.0.0.1:{0}", password: {{ env: SLUICE_TEST_UNSET }} }}
user: {{ lookup: {{ url: "http://127.0.0.1:{0}/me", json: id }} }}
admin: {{ listen: 127.0.0.1:2, token: {{ file: absent.token }} }}
token_service: {{ listen: 127.0.0.1:3, token: {{ env: SLUICE_TEST_UNSET }} }}
apps: {{ partner: {{ secrets: [{{ env: SLUICE_TEST_UNSET }}, {{ file: absent.key }}] }} }}
decision_log: {{ file: decisions.jsonl, secret: {{ env: SLUICE_TEST_UNSET }} }}
{1}  later:
    match: POST /later
    limits: [{{ key: global, count: 1, algorithm: leaky_bucket }}]
    defer: {{ secret: {{ env: SLUICE_TEST_UNSET }}, other_secret: {{ file: absent.key }} }}
  hook: {{ match: POST /hook, signature: {{ scheme: standard_webhooks, app: partner }} }}
)",
                              servers.port(), policy("limits: [{ key: user, count: 1 }]")));
  directory.write("a.log", R"({"time":1772323200,"ip":"::1","request":"GET /","http_cookie":"a=b"})"
                           "\n" +
                               times(2, {.user = "ann"}));
  ASSERT_EQ(shell("sluice replay rules.yaml a.log --json"), 0) << err;
  EXPECT_EQ(number("/refused"), 1);
  EXPECT_FALSE(servers.pending());

  directory.write("rules.yaml",
                  "store: { file: counts }\nuser: { jwt: { public_key: { file: absent.pem } } }\n" +
                      two_a_minute);
  ASSERT_EQ(shell("sluice replay rules.yaml a.log > /dev/null && ls -A"), 0) << err;
  EXPECT_EQ(out, "a.log\nrules.yaml\n");

  // An engine would set this aside as damaged.
  directory.write("counts", "in use");
  ASSERT_EQ(shell("sluice replay rules.yaml a.log > /dev/null && ls -A && cat counts"), 0) << err;
  EXPECT_EQ(out, "a.log\ncounts\nrules.yaml\nin use");
}

TEST_F(ReplayCommand, GivesTheCauseOfBadInput) {
  directory.write("bad.yaml", "admin: { token: { env: SLUICE_TEST_UNSET } }\n");
  directory.write("error.log", "oops\n");
  const std::map<std::string, std::string> causes{
      {"bad.yaml a.log", "bad.yaml:1: admin: has no listen"},
      {"absent.yaml a.log", "absent.yaml: cannot read the rule file"},
      {"rules.yaml a.log absent.log", "absent.log: cannot read the log"},
      {"rules.yaml error.log", "error.log: no line can be read: line 1"},
      {"rules.yaml a.log --html absent/page.html", "cannot write absent/page.html"},
      {"rules.yaml --html error.log a.log", "does not end in .html"}};
  for (const auto& [arguments, cause] : causes) {
    EXPECT_EQ(shell("sluice replay " + arguments), 2) << arguments;
    EXPECT_THAT(err, HasSubstr(cause));
  }
  EXPECT_EQ(read_file(directory.path() / "error.log"), "oops\n");
}

TEST_F(ReplayCommand, LetsADenseLogWaitInTmpdirAndLeavesNothingThere) {
  directory.write("a.log", times(200, {.request = "GET /?" + std::string(100'000, 'a')}));
  EXPECT_EQ(shell("TMPDIR=spill sluice replay rules.yaml a.log"), 1);
  EXPECT_THAT(err, HasSubstr("need room in TMPDIR"));
  ASSERT_EQ(
      shell("mkdir spill && TMPDIR=spill sluice replay rules.yaml a.log --json && rmdir spill"), 0)
      << err;
  EXPECT_EQ(number("/requests"), 200);
}

TEST_F(ReplayCommand, ShowsProgressOnlyOnATerminal) {
  directory.write("a.log", times(17'000, {}));
  directory.write("rules.yaml", policy("limits: [{ key: ip }]", "/other"));
  ASSERT_EQ(shell("sluice replay rules.yaml a.log"), 0);
  EXPECT_EQ(err, "");
  ASSERT_EQ(shell("script -qec 'sluice replay rules.yaml a.log' /dev/null < /dev/null"), 0) << err;
  EXPECT_THAT(out, AllOf(HasSubstr("\r[####"), HasSubstr("\r\x1b[K17,000 requests")));
}

TEST_F(ReplayCommand, CallersTextStaysText) {
  directory.write("rules.yaml", policy("limits: [{ key: header.User-Agent, count: 1 }]"));
  directory.write("a.log", times(2, {.tail = R"( "-" "<img src=x>\x22&lt;\x1B[2J\x9B{}")"}));
  const std::string shown = R"(<img src=x>"&lt;\x1B[2J\x9B{})";
  ASSERT_EQ(shell("sluice replay rules.yaml a.log"), 0) << err;
  EXPECT_THAT(out, HasSubstr(shown));
  ASSERT_EQ(shell("sluice replay rules.yaml a.log --json --html page.html"), 0) << err;
  EXPECT_EQ(json("/limits/0/top/0/caller").get_string().value(), shown);

  // The browser writes back what it has understood.
  ASSERT_EQ(shell("HOME=$PWD chromium --headless --no-sandbox --user-data-dir=profile "
                  "--disable-background-networking --host-resolver-rules='MAP * ~NOTFOUND' "
                  "--dump-dom \"file://$PWD/page.html\""),
            0)
      << err;
  EXPECT_THAT(out, AllOf(HasSubstr(R"(<bdi>&lt;img src=x&gt;"&amp;lt;\x1B[2J\x9B{}</bdi>)"),
                         Not(HasSubstr("<img")), Not(HasSubstr("<script")), Not(HasSubstr("nan")),
                         HasSubstr(R"(<rect class="refused")"), HasSubstr("suggested 3</text>")));
}

}  // namespace
}  // namespace sluice::test
