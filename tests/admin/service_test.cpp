#include <deque>
#include <future>
#include <latch>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "admin/admin_service.hpp"
#include "admin/operations.hpp"
#include "admin/served.hpp"

// The service by itself, where a test can hold up its work and play the other nodes.
namespace sluice::test {
namespace {

using server::RulesError;
using testing::HasSubstr;

class HeldRules final : public server::LiveRules {
 public:
  server::RulesInForce in_force() const override { return {}; }
  std::optional<RulesError> check(std::string_view /*policies*/) override { return {}; }
  std::optional<RulesError> apply(std::string_view, const Change&) override { return {}; }
  std::vector<server::Revision> history() override { return {}; }
  std::optional<RulesError> roll_back(std::string_view, const Change&) override { return {}; }
  std::optional<RulesError> reload() override {
    released.wait();
    return {};
  }
  std::vector<server::Node> nodes() override {
    std::vector<server::Node> all{{.report = report(), .is_this_node = true}};
    for (const std::string& text : other_reports) all.push_back({.host = "\xFF", .report = text});
    return all;
  }
  void report_with(std::function<std::string()> given) override { report = std::move(given); }

  std::latch released{1};
  std::function<std::string()> report;
  std::vector<std::string> other_reports;
};

class AdminService : public testing::Test {
 protected:
  AdminService() { engine.load(rules); }

  std::future<HttpReply> send(std::string_view method, std::string_view target,
                              const std::string& token = admin_token, std::string_view body = "") {
    const std::string authorization = "Bearer " + token;
    const Field header{"Authorization", authorization};
    const HttpRequest request{
        method, target, {&header, token.empty() ? 0U : 1U}, body, "192.0.2.1"};
    const auto reply = std::make_shared<std::promise<HttpReply>>();
    std::future<HttpReply> answer = reply->get_future();
    if (const auto refusal = service->screen(request)) {
      reply->set_value(*refusal);
    } else {
      service->handle(request, [reply](HttpReply given) { reply->set_value(std::move(given)); });
    }
    return answer;
  }
  static bool is_ready(const std::future<HttpReply>& reply) {
    return reply.wait_for(Duration()) == std::future_status::ready;
  }

  Rules rules{.admin = Admin{"127.0.0.1:0", admin_token},
              .policies = {{"p", {.match = {"/"}, .limits = {{.key = "param.a"}}}}}};
  Engine engine;
  HeldRules live;
  std::shared_ptr<server::Service> service =
      server::make_admin_service(engine, rules, live, [](LogLevel, std::string_view) {});
};

TEST_F(AdminService, OnlyProbesMetricsAndThePageNeedNoToken) {
  for (const char* path : {"/healthz", "/readyz?x", "/metrics", "/", "/chart.js"})
    EXPECT_EQ(send("GET", path, "").get().status, 200) << path;
  EXPECT_THAT(send("HEAD", "/", "").get().headers,
              HasSubstr("Content-Security-Policy: default-src 'none'"));
  std::vector<std::future<HttpReply>> refusals;
  for (const auto& operation : server::admin::operations()) {
    for (const std::string& token : {std::string(), admin_token + "x", admin_token.substr(1)})
      refusals.push_back(send(operation.method, operation.path, token));
  }
  for (const char* path : {"/api/openapi.yaml", "/healthz/../api/rules", "/nothing"})
    refusals.push_back(send("GET", path, ""));
  EXPECT_EQ(send("GET", "/api/rules").get().status, 200);
  for (auto& refusal : refusals) EXPECT_EQ(refusal.get().status, 401);
}

TEST_F(AdminService, GuessesAreSlowedAndTheRightTokenIsNot) {
  const Field guess{"Authorization", "Bearer guess"};
  const HttpRequest request{"GET", "/api/rules", {&guess, 1}};
  for (int i = 0; i < 10; ++i) EXPECT_EQ(service->screen(request).value().status, 401);
  EXPECT_FALSE(service->screen(request));
  const auto start = std::chrono::steady_clock::now();
  std::future<HttpReply> late = send("GET", "/api/rules", "guess");
  EXPECT_TRUE(is_ready(send("GET", "/api/openapi.yaml")));
  EXPECT_EQ(late.get().status, 401);
  EXPECT_GT(std::chrono::steady_clock::now() - start, std::chrono::milliseconds(900));
}

TEST_F(AdminService, AReloadRotatesTheTokenAndADrainEndsReadiness) {
  rules.admin->token = "the-next-token-0123";
  service->reload(rules);
  EXPECT_EQ(send("GET", "/api/rules").get().status, 401);
  EXPECT_EQ(send("GET", "/api/rules", rules.admin->token).get().status, 200);
  service->drain();
  EXPECT_EQ(send("GET", "/readyz").get().status, 503);
  EXPECT_EQ(send("GET", "/healthz").get().status, 200);
}

TEST_F(AdminService, SlowWorkIsBoundedAndHoldsUpNoProbe) {
  std::deque<std::future<HttpReply>> reloads;
  while (reloads.size() < 100 && (reloads.empty() || !is_ready(reloads.back())))
    reloads.push_back(send("POST", "/api/rules/reload"));
  EXPECT_TRUE(is_ready(send("GET", "/healthz")));
  EXPECT_EQ(send("GET", "/metrics").get().status, 200);
  live.released.count_down();
  EXPECT_EQ(reloads.back().get().status, 503);
  reloads.pop_back();
  for (auto& reload : reloads) EXPECT_EQ(reload.get().status, 200);
}

TEST_F(AdminService, ABadRequestGetsItsCause) {
  const auto complaint = [&](std::string_view body) {
    const HttpReply reply = send("POST", "/api/callers/reset", admin_token, body).get();
    EXPECT_THAT(reply.headers, HasSubstr("application/problem+json"));
    return fmt::format("{} {}", reply.status,
                       Json::parse(reply.body).at("detail").get<std::string>());
  };
  for (const char* body : {"{", "[]", "7", "{\"fields\": {\"a\": \"\xFF\"}}"})
    EXPECT_THAT(complaint(body), HasSubstr("400 The body is not a JSON object"));
  EXPECT_THAT(complaint(std::string(1 << 20, '[')), HasSubstr("400 The body has too many"));
  EXPECT_THAT(complaint(R"({"fields": {"a": 1}})"), HasSubstr("400 The body needs \"fields\""));
  EXPECT_THAT(complaint(R"({"fields": {"a": "1"}, "polcy": "p"})"),
              HasSubstr("400 The body has the unknown member \"polcy\""));
  EXPECT_THAT(complaint(R"({"fields": {"a": "1"}, "shared": 1})"), HasSubstr("true or false"));
  EXPECT_THAT(complaint(R"({"fields": {"b": "1"}})"), HasSubstr("422 b: no rule reads"));
  EXPECT_EQ(send("GET", "/api/nothing").get().status, 404);
  EXPECT_THAT(send("DELETE", "/api/rules").get().headers, HasSubstr("Allow: GET, PUT"));
}

TEST_F(AdminService, TheFleetIsTheSumOfTheReportsThatCanBeRead) {
  EXPECT_TRUE(std::as_const(engine).guard("p").admit({.params = {{"a", "1"}}}));
  live.other_reports = {live.report(), "", "\xFF{", R"({"pid": 1, "figures": {"policies": 7}})"};
  const Json status = Json::parse(send("GET", "/api/status").get().body);
  EXPECT_EQ(status["nodes"].size(), 5);
  EXPECT_EQ(status["nodes"][4]["figures"], nullptr);
  EXPECT_EQ(status["fleet"]["policies"].size(), 1);
  EXPECT_EQ(status["fleet"]["policies"][0]["limits"][0]["admitted"], 2);
}

}  // namespace
}  // namespace sluice::test
