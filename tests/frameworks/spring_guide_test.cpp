// The rule file of docs/spring.md, in front of a real Tomcat.
#include <regex>

#include <fmt/format.h>

#include "frameworks/applications.hpp"
#include "proxy/proxy_fixture.hpp"

namespace sluice::test {
namespace {

/// Without `listen` and `upstream`, which come first.
std::string rules_of_the_guide(int application_port) {
  const std::string page = read_file(SLUICE_SOURCE_DIR "/docs/spring.md");
  const std::size_t start = page.find("trusted_proxies:");
  std::string rules = page.substr(start, page.find("```", start) - start);
  rules = std::regex_replace(rules, std::regex(":8080"), fmt::format(":{}", application_port));
  return std::regex_replace(rules, std::regex(R"(\{ env: \w+ \})"), partner_secret);
}

class TheSpringGuide : public testing::Test {
 protected:
  static constexpr std::string_view form = "Content-Type: application/x-www-form-urlencoded\r\n";

  /// The `code` of the reply's envelope.
  int code(std::string_view line, const std::string& headers, std::string_view body = "") const {
    const HttpMessage reply = proxy.fetch(line, headers, body);
    EXPECT_EQ(reply.status(), 200);
    return std::stoi(reply.body.substr(std::string_view(R"({"code":)").size()));
  }
  static std::string from(std::string_view address) {
    return fmt::format("X-Forwarded-For: {}\r\n{}", address, form);
  }

  int tomcat = Application::tomcat().port();
  Proxy proxy{loopback_url(tomcat), rules_of_the_guide(tomcat)};
};

TEST_F(TheSpringGuide, OneSmsGoesToAPhoneAndTomcatSeesTheClient) {
  EXPECT_THAT(proxy.fetch("POST /sms/send", from("203.0.113.5"), "mobile=13800000000").body,
              HasSubstr(R"("ip":"203.0.113.5")"));
  EXPECT_EQ(
      proxy.fetch("POST /sms;a=1/send?mobile=%2B8613800000000&scene=2", from("203.0.113.6")).body,
      R"({"code":429,"msg":"请求过于频繁，请稍后重试","data":null})");
  proxy.advance_limits(1min);
  EXPECT_EQ(code("POST /sms/send", from("203.0.113.5"), "mobile=13800000000"), 0);
}

TEST_F(TheSpringGuide, OnlyWrongPasswordsCount) {
  const auto login = [&](const char* body) {
    return code("POST /auth/login", from("203.0.113.5"), body);
  };
  for (int i = 0; i < 6; ++i) EXPECT_EQ(login("username=ann"), 0);
  for (int i = 0; i < 5; ++i) EXPECT_EQ(login("username=ann&fail=1"), 1004);
  EXPECT_EQ(login("username=Ann"), 429);
}

TEST_F(TheSpringGuide, AnOrderRunsOnceForItsUserUnderALockUnlessItFails) {
  const auto as = [](const char* session) {
    return fmt::format("Authorization: Bearer of-{}\r\n{}", session, from("203.0.113.5"));
  };
  EXPECT_THAT(proxy.fetch("POST /orders", as("1-phone"), "skuId=7").body,
              testing::ContainsRegex("\"fence\":[1-9]"));
  EXPECT_EQ(code("POST /orders", as("1-laptop"), "skuId=7"), 900);
  EXPECT_EQ(code("POST /orders", as("2-phone"), "skuId=7"), 0);
  EXPECT_EQ(code("POST /orders", as("1-phone"), "skuId=8&fail=1"), 1004);
  EXPECT_EQ(code("POST /orders", as("1-phone"), "skuId=8&fail=1"), 1004);
}

TEST_F(TheSpringGuide, WhatJavaSignsPassesOnceAndJavaStillVerifiesIt) {
  const auto now = std::chrono::duration_cast<std::chrono::milliseconds>(ManualClock().wall());
  int nonce = 0;
  for (const auto& [type, body] :
       {std::pair(form, "b=%E5%BC%A0+1&A=2"), {json, R"({"a": "张"})"}}) {
    const std::string_view line = "POST /partner/callback?z=1&_=&a10=x%26y";
    std::string headers = fmt::format("{}appId: partner\r\ntimestamp: {}\r\nnonce: {:010}\r\n",
                                      type, now.count(), ++nonce);
    const std::string sign = fetch(tomcat, line, headers, body).body;
    headers += "sign: " + sign + "\r\n";
    EXPECT_EQ(code(std::string(line) + "&more=1", headers, body), 400);
    EXPECT_EQ(proxy.fetch(line, headers, body).body, sign);
    EXPECT_EQ(code(line, headers, body), 400);
  }
}

}  // namespace
}  // namespace sluice::test
