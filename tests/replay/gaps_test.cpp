#include <string>

#include "replay/fixture.hpp"

namespace sluice::test {
namespace {

const std::string with_users = "user: { jwt: { secret: { env: SLUICE_TEST_UNSET } } }\n";

TEST_F(Replay, CountsAParamOnlyWhereItIsInTheQuery) {
  for (const char* on_missing : {"per_address", "shared", "reject"}) {
    const Report report = run(
        "phone_country: 86\n" +
            policy(fmt::format("limits: [{{ key: phone(param.mobile), count: 1, on_missing: {} }}]",
                               on_missing)),
        times(4, {.request = "POST /sms"}) + text_of({.request = "POST /sms?mobile=13800000000"}) +
            text_of({.request = "POST /sms?mobile=%2B86+138-0000-0000"}));
    EXPECT_EQ(report.refused, 1);
    EXPECT_EQ(report.limits.at(0).callers, 1);
    EXPECT_THAT(gaps_of(report), ElementsAre(HasSubstr("4: left out: the log lacks param.mobile")));
  }
}

TEST_F(Replay, LeavesOutWhatNoLogShows) {
  const Report report = run(R"(
apps: { partner: { secrets: [{ file: absent.key }] } }
policies:
  p:
    match: /**
    signature: { scheme: rfc9421 }
    idempotent: { key: header.Idempotency-Key }
    lock: { key: param.sku }
    concurrency: { max: 1 }
    max_cpu: 1%
    allow: [app=partner]
    failure: { json: code, not: 0 }
    limits:
      - { key: app, count: 1 }
      - { key: header.X-Api-Key, count: 1 }
      - { key: cookie.session, count: 1 }
      - { key: ip, count: 1, counts: failures, ban: 1h }
      - { key: request, count: 1 }
)",
                            times(5, {.request = "POST /a", .status = 400}));
  EXPECT_EQ(report.admitted, 5);
  EXPECT_EQ(report.may_refuse, 0);
  EXPECT_THAT(gaps_of(report),
              ElementsAre(HasSubstr("signature"), HasSubstr("idempotent"), HasSubstr("lock"),
                          HasSubstr("concurrency"), HasSubstr("max_cpu"), HasSubstr("allow"),
                          HasSubstr("lacks app"), HasSubstr("lacks header.x-api-key"),
                          HasSubstr("lacks cookie.session"), HasSubstr("read from the reply"),
                          HasSubstr("may have had a body")));
}

TEST_F(Replay, CountsARequestThatHasNoBody) {
  const Report report = run(policy("limits: [{ key: request, count: 1 }]"),
                            times(2, {.request = "GET /a?b"}) + text_of({.request = "GET /a?c"}));
  EXPECT_EQ(report.refused, 1);
  EXPECT_EQ(report.limits.at(0).top.at(0).name, "GET /a?b");
}

TEST_F(Replay, CountsTheFailuresThatShowInTheStatus) {
  const Report report =
      run(policy("failure: { status: 401, json: code, not: 0 }, limits: ["
                 "{ count: 2, counts: failures }, { count: 1, counts: successes }]"),
          times(5, {}) + times(3, {.status = 401}));
  EXPECT_EQ(report.refused, 1);
  EXPECT_THAT(gaps_of(report), ElementsAre(HasSubstr("only the failures that show in the status"),
                                           HasSubstr("8: left out")));
}

TEST_F(Replay, DoesNotCountAProxysClientsAsOne) {
  const Report report =
      run("trusted_proxies: [127.0.0.1]\n" +
              policy("allow: [203.0.113.0/24], limits: [{ key: ip, count: 1 }]"),
          times(5, {.ip = "127.0.0.1"}) + times(2, {}) + text_of({.ip = "192.0.2.1"}));
  EXPECT_EQ(report.refused, 2);
  EXPECT_EQ(report.limits.at(0).refused, 1);
  EXPECT_THAT(gaps_of(report), ElementsAre(HasSubstr("5: allow is left out"),
                                           HasSubstr("5: left out: the log lacks ip")));
}

TEST_F(Replay, TakesForwardedForInPlaceOfAHeaderThatIsNotLogged) {
  const Report report = run(
      "trusted_proxies: [127.0.0.1]\nclient_ip_header: X-Real-IP\n" + two_a_minute,
      text_of({.ip = "127.0.0.1", .tail = R"( "-" "-" "192.0.2.1")"}) +
          R"({"time":"2026-03-01T00:00:00Z","remote_addr":"127.0.0.1","request":"GET / HTTP/1.1",)"
          R"("http_x_forwarded_for":"192.0.2.1","http_x_real_ip":"192.0.2.2"})");
  EXPECT_EQ(report.limits.at(0).top.at(0).name, "192.0.2.1");
  EXPECT_EQ(report.limits.at(0).top.at(1).name, "192.0.2.2");
}

TEST_F(Replay, CountsHostNamesApart) {
  const Report report =
      run(two_a_minute, times(3, {.ip = "a.example.org"}) + times(2, {.ip = "b.example.org"}));
  EXPECT_EQ(report.refused, 1);
  EXPECT_EQ(report.limits.at(0).top.at(0).name, "a.example.org");
}

TEST_F(Replay, IsUnsureOfAnAddressThatStandsInForAnUnloggedUser) {
  const std::string rules = with_users + policy("limits: [{ key: user or ip, count: 2 }]");
  const std::string log = times(3, {.user = "ann"}) + times(5, {});
  const Report unsure = run(rules, log);
  EXPECT_EQ(unsure.refused, 1);
  EXPECT_EQ(unsure.may_refuse, 3);
  EXPECT_THAT(gaps_of(unsure), ElementsAre(HasSubstr("5: its refusals are uncertain")));
  options.rehearsal.log_names_users = true;
  const Report sure = run(rules, log);
  EXPECT_EQ(sure.refused, 4);
  EXPECT_THAT(sure.gaps, IsEmpty());
}

TEST_F(Replay, IsUnsureOfACallerWhoMayBeExempt) {
  const Report report =
      run(policy("exempt: [header.User-Agent=monitor], limits: [{ key: ip, count: 1 }]"),
          times(3, {.ip = "192.0.2.1", .tail = R"( "-" "monitor")"}) +
              times(3, {.ip = "192.0.2.2", .tail = R"( "-" "curl")"}) + times(4, {}));
  EXPECT_EQ(report.refused, 2);
  EXPECT_EQ(report.may_refuse, 3);
  EXPECT_THAT(gaps_of(report), ElementsAre(HasSubstr("4: its refusals are uncertain")));
}

TEST_F(Replay, DoesNotCallADeferredRequestRefused) {
  const Report report = run("store: { redis: { env: SLUICE_TEST_UNSET } }\n" +
                                policy("defer: { secret: { env: SLUICE_TEST_UNSET } }, "
                                       "limits: [{ key: global, count: 1 }]",
                                       "POST /mail"),
                            times(3, {.request = "POST /mail"}));
  EXPECT_EQ(report.refused, 0);
  EXPECT_THAT(gaps_of(report), ElementsAre(HasSubstr("deferred")));
}

TEST_F(Replay, DoesNotTakeOneSecondForOneInstant) {
  for (const char* limit : {"count: 10, per: 1s, algorithm: leaky_bucket", "count: 1, per: 100ms",
                            "count: 600, per: 1m, algorithm: token_bucket, burst: 2"}) {
    const std::string rules = policy(fmt::format("limits: [{{ {} }}]", limit));
    const Report report = run(rules, times(12, {}));
    EXPECT_EQ(report.admitted, 10) << limit;
    EXPECT_THAT(gaps_of(report), ElementsAre(HasSubstr("10 may come at once")));
    const std::string timed = R"({"msec":"1772323200.000","remote_addr":"::1","request":"GET /"})"
                              "\n";
    EXPECT_GE(run(rules, fmt::format("{0}{0}{0}", timed)).refused, 1) << limit;
  }
}

TEST_F(Replay, TakesOptionsForAPreflight) {
  const Report report = run(policy("limits: [{ count: 1 }]", "/users/{id}"),
                            times(3, {.request = "OPTIONS /users/7?a=b"}));
  EXPECT_EQ(report.admitted, 3);
  EXPECT_THAT(gaps_of(report), ElementsAre(HasSubstr("p, 3: left out: OPTIONS")));
}

}  // namespace
}  // namespace sluice::test
