#include "metrics/measured.hpp"

#include <set>

#include "support/child_process.hpp"

namespace sluice::test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* alerts_file = SLUICE_SOURCE_DIR "/examples/alerts.yaml";

void expect_success(std::vector<std::string> command) {
  ChildProcess process(std::move(command));
  EXPECT_EQ(process.wait(), 0) << process.out() << process.err();
}

/// The words of `text` that begin with "sluice_".
std::set<std::string> metric_names_in(const std::string& text) {
  std::set<std::string> names;
  for (auto at = text.find("sluice_"); at != std::string::npos; at = text.find("sluice_", at + 1))
    names.insert(text.substr(at, text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", at) - at));
  return names;
}

class Exposed : public Measured {
 protected:
  /// From an engine with a sample of every metric.
  std::string scrape() {
    load(R"(
upstream: { url: "http://127.0.0.1:3000", breaker: {} }
policies:
  'a "b" \ 短信':
    match: /sms
    limits:
      - { key: phone(param.to), count: 1 }
      - { key: phone(param.to), count: 1, algorithm: fixed_window }
      - { key: ip, name: '}, x="\n' }
    concurrency: { max: 5 }
    fallback: { reply: { status: 200, body: "[]" } }
  queue:
    match: /queue
    limits: [{ count: 1, per: 1s, algorithm: leaky_bucket, max_wait: 5s }]
)");
    for (int i = 0; i < 3; ++i) (void)post("/sms?to=13800000000");
    const HttpRequest request{.method = "GET", .target = "/queue", .peer = ann};
    for (int i = 0; i < 2; ++i) engine->route(request).admit(request, [&](Permit) { ++answered; });
    clock->advance(std::chrono::seconds(1));
    EXPECT_TRUE(wait_until([&] { return answered == 2; }));
    (void)engine->guard("not UTF-8: \xff", {});
    Metrics metrics = engine->metrics();
    metrics.store.file.emplace();
    return prometheus_text(metrics);
  }

  std::atomic<int> answered = 0;
};

TEST_F(Exposed, PromtoolAcceptsTheText) {
  for (const std::string& text : {prometheus_text(engine->metrics()), scrape()}) {
    expect_success({"sh", "-c", "promtool check metrics < \"$0\"", files.write("metrics", text)});
    std::set<std::string> series;
    for (const std::string& line : lines_of(text))
      EXPECT_TRUE(series.insert(line.substr(0, line.rfind(' '))).second) << line;
  }
}

TEST_F(Exposed, LabelsHoldEscapedNamesAndNoCaller) {
  const std::string text = scrape();
  EXPECT_THAT(
      lines_of(text),
      testing::IsSupersetOf(
          {R"(sluice_policy_refused_total{policy="a \"b\" \\ 短信",reason="limited"} 2)",
           R"(sluice_limit_admitted_total{policy="a \"b\" \\ 短信",limit="}, x=\"\\n"} 1)",
           R"(sluice_policy_queue_wait_seconds_bucket{policy="queue",le="0.5"} 0)",
           R"(sluice_policy_queue_wait_seconds_bucket{policy="queue",le="1"} 1)",
           R"(sluice_policy_queue_wait_seconds_sum{policy="queue"} 1)",
           R"(sluice_breaker_state{policy="",upstream="http://127.0.0.1:3000",state="closed"} 1)",
           R"(sluice_decisions_total{outcome="admitted"} 3)"}));
  EXPECT_EQ(engine->metrics().most_refused.size(), 1U);
  EXPECT_THAT(text,
              testing::AllOf(Not(HasSubstr("13800000000")), Not(HasSubstr(std::string(ann)))));
}

TEST_F(Exposed, EveryMetricThatAnAlertNamesHasASample) {
  const std::string text = scrape();
  const std::set<std::string> named = metric_names_in(read_file(alerts_file));
  EXPECT_GE(named.size(), 10U);
  for (const std::string& name : named)
    EXPECT_THAT(text, testing::AnyOf(HasSubstr("\n" + name + " "), HasSubstr("\n" + name + "{")));
}

TEST_F(Exposed, TheManualListsExactlyTheMetricsThatExist) {
  std::string families;
  for (const std::string& line : lines_of(scrape()))
    families += line.starts_with("# TYPE") ? line : "";
  EXPECT_EQ(metric_names_in(read_file(SLUICE_SOURCE_DIR "/docs/metrics.md")),
            metric_names_in(families));
}

TEST(Alerts, AreValid) {
  expect_success({"promtool", "check", "rules", "--lint-fatal", alerts_file});
}

TEST(Alerts, FireWhenTheyShouldAndOnlyThen) {
  expect_success(
      {"promtool", "test", "rules", SLUICE_SOURCE_DIR "/tests/metrics/alerts_test.yaml"});
}

}  // namespace
}  // namespace sluice::test
