#include <array>
#include <random>
#include <string>

#include <sluice/engine.hpp>

#include "replay/fixture.hpp"
#include "support/child_process.hpp"
#include "support/http_client.hpp"
#include "support/nginx.hpp"

// Logs as their writers make them.
namespace sluice::test {
namespace {

TEST_F(Replay, ReadsWhatNginxWrites) {
  const int port = free_port();
  const ChildProcess nginx(nginx_command(
      directory,
      fmt::format(R"(
    log_format main '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent '
                    '"$http_referer" "$http_user_agent" "$http_x_forwarded_for"';
    log_format json escape=json {1};
    log_format unescaped {1};
    server {{
      listen 127.0.0.1:{0};
      access_log main.log main; access_log json.log json; access_log unescaped.log unescaped;
      return 401;
    }})",
                  port,
                  R"('{"time":"$time_iso8601","remote_addr":"$remote_addr","request":"$request",'
      '"remote_user":"$remote_user","status":$status,"http_user_agent":"$http_user_agent",'
      '"http_x_forwarded_for":"$http_x_forwarded_for"}')")));
  ASSERT_TRUE(wait_until([&] { return is_listening(port); })) << nginx.err();
  for (int i = 0; i < 3; ++i) {
    // The user is `a] "b`.
    (void)fetch(port, "GET /?q=\"%22\xE4\xB8\xAD",
                "User-Agent: say \"hi\" \\\r\nX-Forwarded-For: 192.0.2.1, 2001:db8::1\r\n"
                "Authorization: Basic YV0gImI6cA==\r\n");
  }
  for (const char* name : {"main.log", "json.log", "unescaped.log"}) {
    options.logs = {directory.path() / name};
    ASSERT_TRUE(
        wait_until([&] { return std::ranges::count(read_file(options.logs[0]), '\n') == 3; }));
    const Report report = run_files(
        "trusted_proxies: [127.0.0.1]\nuser: { header: X-User }\n" +
        policy("failure: { status: 401 }, limits: [{ count: 2, per: 1h, counts: failures, "
               "key: header.User-Agent + ip + param.q + user }]"));
    EXPECT_EQ(report.refused, 1) << name;
    EXPECT_EQ(report.limits.at(0).top.at(0).name,
              R"(say "hi" \ + 2001:db8:0:0::/64 + ""中 + a] "b)")
        << name;
  }
}

TEST_F(Replay, RunsAnEnginesDecisionLogThroughOtherLimits) {
  const auto rules = [](int count) {
    return "phone_country: 86\ndecision_log: decisions.jsonl\n" +
           policy(
               fmt::format("limits: [{{ key: phone(param.mobile), count: {}, per: 1h }}]", count),
               "POST /sms/{kind}");
  };
  options.logs = {directory.path() / "decisions.jsonl"};
  Engine engine;
  engine.load(read_rules(directory.write("served.yaml", rules(2))));
  for (const char* mobile :
       {"13800000000", "+86 138 0000 0000", "13800000000", "13800000000", "13900000000"}) {
    const std::string body = fmt::format(R"({{"mobile":"{}"}})", mobile);
    const HttpRequest request{"POST", "/sms/login", {}, body, "192.0.2.1"};
    (void)engine.route(request).admit(request);
  }
  ASSERT_TRUE(
      wait_until([&] { return std::ranges::count(read_file(options.logs[0]), '\n') == 5; }));
  for (const int count : {1, 2, 4}) EXPECT_EQ(run_files(rules(count)).refused, 4 - count);
  EXPECT_EQ(std::ranges::count(read_file(options.logs[0]), '\n'), 5);
}

TEST_F(Replay, DecidesADecisionLogAsItsEngineDid) {
  const std::string rules =
      "decision_log: decisions.jsonl\nuser: { header: X-User }\ntrusted_proxies: [192.0.2.0/24]\n" +
      policy(
          "limits: [{ key: user or ip, count: 6, per: 1h }, { key: path.id, count: 7, per: 1h }, "
          "{ key: header.X-Device + cookie.id, count: 5, per: 1h }, { key: request, count: 3 }]",
          "/items/{id}");
  options = {.logs = {directory.path() / "decisions.jsonl"},
             .rehearsal = {.log_names_users = true}};
  Engine engine;
  engine.load(read_rules(directory.write("served.yaml", rules)));
  std::mt19937 random(7);
  const auto one_of = [&](const char* prefix, unsigned count) {
    return fmt::format("{}{}", prefix, random() % count);
  };
  std::uint64_t refused = 0;
  for (int i = 0; i < 100; ++i) {
    const std::string target = one_of("/items/", 9);
    const std::array values{one_of("198.51.100.", 5), one_of("d", 4), one_of("id=", 3),
                            random() % 2 == 0 ? one_of("u", 5) : ""};
    const std::array<Field, 4> headers{{{"X-Forwarded-For", values[0]},
                                        {"X-Device", values[1]},
                                        {"Cookie", values[2]},
                                        {"X-User", values[3]}}};
    const HttpRequest request{i % 3 == 0 ? "OPTIONS" : "GET", target, headers, {}, "192.0.2.1"};
    refused += !engine.route(request).admit(request);
  }
  ASSERT_TRUE(
      wait_until([&] { return std::ranges::count(read_file(options.logs[0]), '\n') == 100; }));
  ASSERT_GT(refused, 30);
  const Report report = run_files(rules);
  EXPECT_EQ(report.requests(), 100);
  EXPECT_EQ(report.refused, refused);
  EXPECT_THAT(gaps_of(report), IsEmpty());
}

std::string decision(const std::string& mobile, const std::string& outcome = R"("admitted")") {
  return fmt::format(
      R"({{"time":"2026-03-01T00:00:01.000001Z","method":"POST","path":"/sms","ip":"fd00:1:2:3::",)"
      R"("fields":{{"param.mobile":"{}"}},"policies":["p"],"outcome":{}}})"
      "\n",
      mobile, outcome);
}

TEST_F(Replay, CountsADecisionLogByItsPseudonyms) {
  const Report report =
      run("phone_country: 86\ntrusted_proxies: [\"fd00::/8\"]\n" +
              policy("allow: [192.0.2.0/24], limits: [{ key: phone(param.mobile), count: 2 }, "
                     "{ key: ip, count: 9 }, { key: header.X-Id, count: 1 }]"),
          decision("aaaa") + decision("bbbb", R"("refused","status":403)") + decision("bbbb") +
              R"({"time":"2026-03-01T00:00:01.000002Z","dropped":15})"
              "\n" +
              decision("aaaa", R"("refused","status":429)") +
              decision("aaaa", R"("refused","status":429)"));
  EXPECT_EQ(report.admitted, 3);
  EXPECT_EQ(report.skipped, 0);
  EXPECT_THAT(report.limits.at(0).top, ElementsAre(testing::FieldsAre("aaaa", 3, 1, 3),
                                                   testing::FieldsAre("bbbb", 1, 0, 1)));
  EXPECT_EQ(report.limits.at(1).top.at(0).name, "fd00:1:2:3::");
  EXPECT_EQ(report.other_refusals.at(0).status, 403);
  EXPECT_THAT(gaps_of(report), ElementsAre(HasSubstr("allow"), HasSubstr("lacks header.x-id")));
  EXPECT_THAT(notes_on(report),
              ElementsAre(HasSubstr("only some decisions"), HasSubstr("dropped 15 lines")));
}

}  // namespace
}  // namespace sluice::test
