#include "rules/route_table.hpp"

#include <array>
#include <initializer_list>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <gtest/gtest.h>

namespace sluice::detail {
namespace {

constexpr Field form{"Content-Type", "application/x-www-form-urlencoded"};
constexpr Field multipart{"Content-Type", "multipart/form-data; boundary=b"};
constexpr Field origin{"Origin", "https://shop.test"};
constexpr Field asks_for_post{"Access-Control-Request-Method", "POST"};

class Routes {
 public:
  /// One policy for each pattern.
  Routes(std::initializer_list<std::string_view> patterns) {
    std::size_t policy = 0;
    for (const std::string_view pattern : patterns) table.add(policy++, pattern);
  }

  [[nodiscard]] RouteMatches match(std::string_view line, const std::vector<Field>& headers = {},
                                   std::string_view body = "") const {
    const std::size_t space = line.find(' ');
    return table.match({line.substr(0, space), line.substr(space + 1), headers, body});
  }

  /// "400", or the patterns that match with their values.
  std::string operator()(std::string_view line, const std::vector<Field>& headers = {},
                         std::string_view body = "") const {
    const RouteMatches result = match(line, headers, body);
    if (result.rejection) return std::to_string(result.rejection->status());
    std::string text;
    for (const RouteMatch& found : result.matches) {
      text +=
          fmt::format("{}{}{}", text.empty() ? "" : ", ", found.pattern, found.presumed ? "?" : "");
      for (const PathValue& value : found.values) text += " " + value.name + "=" + value.value;
    }
    return text;
  }

  RouteTable table;
};

TEST(RouteTable, EverySpellingOfAPathMatches) {
  const Routes routes{"POST /api/login"};
  for (const std::string_view target : {"/api/login",
                                        "/api/login/",
                                        "/api/Login",
                                        "/API/LOGIN//",
                                        "//api/login",
                                        "/api//login",
                                        "/api/login?x=1",
                                        "/api/login?",
                                        "/api/login/?a=/../b#c",
                                        "/api/%6Cogin",
                                        "/api/%256cogin",
                                        "/api/login;jsessionid=1",
                                        "/api;v=1/login",
                                        "/api/;/login",
                                        "/api/login%3Bx",
                                        "/api/login%20",
                                        "/api/login%09",
                                        "/api/login/%20",
                                        "/api/%20login",
                                        "/api/login%C2%A0",
                                        "/api/login.json",
                                        "/api/login.a.b/",
                                        "/api/login.",
                                        "/api/login%2Ejson;x",
                                        "/api/log%C4%B1n",
                                        "/api/LOG%C4%B0N",
                                        "/api/x/../login",
                                        "/api/./login",
                                        "/../api/login",
                                        "/api/x/%2e%2E/login",
                                        "/api/x/..;/login",
                                        "/api/x//../login",
                                        "/api/x//../../login",
                                        "/api/a%2Fb/%2e%2e/login",
                                        "/api%2Flogin",
                                        "/api%252Flogin",
                                        "/api\\login",
                                        "/api%5Clogin",
                                        "/x/..%2Fapi/login",
                                        "/api/login%3Fx",
                                        "/api/login%23x",
                                        "//host/api/login",
                                        "http://host:80/api/login",
                                        "HTTPS://[::1]/api/login/?x"}) {
    EXPECT_EQ(routes(fmt::format("POST {}", target)), "POST /api/login") << target;
  }
}

TEST(RouteTable, OtherPathsPassHoweverTheyAreSpelt) {
  const Routes routes{"POST /api/login"};
  for (const std::string_view target :
       {"/api/login-help", "/api/login/help", "/api", "/", "/x/api/login", "/api.v2/login",
        "/api/.login", "/files/a%2Fb", "/files/100%", "/files/%zz", "/files/50%25",
        "/files/../docs", "/files/%D6%D0", "/go/https%3A%2F%2Fa.test%2Fx%2520y%3Fq=1;v=2",
        "/?next=/api/login", "http://api/login", "*"}) {
    EXPECT_EQ(routes(fmt::format("POST {}", target)), "") << target;
  }
}

TEST(RouteTable, MalformedPathsAreRefused) {
  const Routes routes{"POST /api/login"};
  for (const std::string_view target :
       {"", "api/login", "/api/login#x", "/api/login%00", "/api/login%2500", "/api/%u006Cogin",
        "http:///api/login", "http://host\\api/login", "http:/api/login"}) {
    EXPECT_EQ(routes(fmt::format("POST {}", target)), "400") << target;
  }
  std::string layered = "POST /%";
  for (int layer = 0; layer < 20'000; ++layer) layered += "25";
  EXPECT_EQ(routes(layered), "400");
}

TEST(RouteTable, NoMixtureOfDisguisesSlipsPast) {
  const Routes routes{"/a/b/c"};
  constexpr auto slashes = std::to_array<std::string_view>(
      {"/", "//", "/./", "/x/../", "/%2e/", "%2F", "\\", "%5c", ";m/", "%20/", "/x/..;/", "%252F"});
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    const auto slash = [&] { return slashes.at(random() % slashes.size()); };
    const std::string line = fmt::format("GET /{}A{}%62{}c{}", slash(), slash(), slash(), slash());
    const std::string result = routes(line);
    EXPECT_TRUE(result == "/a/b/c" || result == "400") << line;
  }
}

TEST(RouteTable, PatternsAreAsLooseAsRequests) {
  EXPECT_EQ(Routes{" post  /API//Login/ "}("POST /api/login"), "POST /api/login");
  EXPECT_EQ(Routes{"/登录"}("GET /%E7%99%BB%E5%BD%95"), "/登录");
  EXPECT_EQ(Routes{"/Caf%C3%A9"}("GET /CAFÉ"), "/café");
  EXPECT_EQ(Routes{"/"}("GET http://host"), "/");
  EXPECT_EQ(Routes{"/"}("GET /a"), "");
}

TEST(RouteTable, EveryPolicyMatchesAndTheMostSpecificComesFirst) {
  const Routes routes{"/**", "/a/**", "/*/b", "/a/{x}", "/a/b/**", "/a/b", "GET /a/b", "/a/b/c"};
  EXPECT_EQ(routes("GET /a/b"), "GET /a/b, /a/b, /a/b/**, /a/{x} x=b, /a/**, /*/b, /**");
  EXPECT_EQ(routes("GET /a"), "/a/**, /**");
  EXPECT_EQ(routes("GET /"), "/**");
  EXPECT_EQ((Routes{"/a", "/a.json"}("GET /a.json")), "/a.json, /a");

  std::string deep = "GET ";
  for (int i = 0; i < 100; ++i) deep += "/a";
  EXPECT_EQ(routes(deep), "/a/**, /**");
}

TEST(RouteTable, APolicyMatchesOnceByItsMostSpecificPattern) {
  Routes routes{"/api/**"};
  routes.table.add(0, "/api/login");
  EXPECT_EQ(routes("GET /api/login"), "/api/login");
  EXPECT_EQ(routes("GET /api//login"), "/api/login");
}

TEST(RouteTable, OneValueHasOneSpelling) {
  const Routes routes{"/users/{id}"};
  for (const char* target : {"/users/7", "/users/7/", "/users/%37", "/users/%2537", "/users/7;x",
                             "/users/7%20", "/users/7.json", "//users/./7"}) {
    EXPECT_EQ(routes(fmt::format("GET {}", target)), "/users/{id} id=7") << target;
  }
  EXPECT_EQ(routes("GET /users/Ann@a.test"), "/users/{id} id=Ann@a.test");
  EXPECT_EQ(routes("GET /users/a%2Fb"), "/users/{id} id=a/b");
  EXPECT_EQ(routes("GET /users/c%23"), "/users/{id} id=c#");
  EXPECT_EQ(routes("GET /users/"), "");
}

TEST(RouteTable, AWildcardMatchesASegmentThatOtherRoutersDrop) {
  const Routes routes{"/*/login"};
  for (const char* line : {"GET /;x/login", "GET /%20/login", "GET /./login", "GET //login"}) {
    EXPECT_EQ(routes(line), "/*/login") << line;
  }
}

TEST(RouteTable, APathWithTwoValuesForOneNameIsRefused) {
  EXPECT_EQ(Routes{"/users/{id}/**"}("GET /users/1/../2"), "400");
  EXPECT_EQ(Routes{"/users/{id}"}("GET /users/1%2F..%2F2"), "400");
  EXPECT_EQ(Routes{"/users/{id}"}("GET /users/1\\"), "400");
  EXPECT_EQ(Routes{"/users/{id}/**"}("GET /users/1/a/../b"), "/users/{id}/** id=1");
}

TEST(RouteTable, MethodsIgnoreCaseAndHeadIsAGet) {
  const Routes routes{"GET /a", "HEAD /a", "POST /a", "/a"};
  EXPECT_EQ(routes("post /a"), "POST /a, /a");
  EXPECT_EQ(routes("HEAD /a"), "HEAD /a, GET /a, /a");
  EXPECT_EQ(routes("GET /a"), "GET /a, /a");
  EXPECT_EQ(routes("BREW /a"), "/a");
}

TEST(RouteTable, OverridesAddMatchesAndRemoveNone) {
  const Routes routes{"DELETE /a", "POST /a"};
  constexpr std::string_view both = "POST /a, DELETE /a";
  for (const char* name :
       {"X-HTTP-Method-Override", "x-http-method", "X-Method-Override", "X_HTTP_METHOD_OVERRIDE"}) {
    EXPECT_EQ(routes("POST /a", {{name, "put, delete"}}), both) << name;
  }
  EXPECT_EQ(routes("POST /a?_method=PUT&%5FMethod=%44ELETE"), both);
  EXPECT_EQ(routes("POST /a", {form}, "x=1&_method=delete"), both);
  EXPECT_EQ(
      routes("POST /a", {multipart},
             "--b\r\nContent-Disposition: form-data; name=\"_method\"\r\n\r\nDELETE\r\n--b--\r\n"),
      both);
  EXPECT_EQ(routes("POST /a?method=DELETE", {form}, "payment_method=DELETE"), "POST /a");
  EXPECT_EQ(routes("GET /a?_method=po%C5%BFt"), "POST /a");
}

TEST(RouteTable, TheBodyIsAwaitedOnlyIfItCouldAddAPolicy) {
  Routes routes{"DELETE /a", "POST /b", "DELETE /c"};
  routes.table.add(2, "POST /c");
  constexpr Field length{"Content-Length", "20"};
  EXPECT_TRUE(routes.match("POST /a", {form, length}).depends_on_body);
  EXPECT_TRUE(routes.match("POST /a", {length}).depends_on_body);
  EXPECT_FALSE(routes.match("POST /a", {form, length}, "x=1").depends_on_body);
  EXPECT_FALSE(routes.match("POST /a", {form}).depends_on_body);
  EXPECT_FALSE(
      routes.match("POST /a", {{"Content-Type", "application/json"}, length}).depends_on_body);
  for (const char* line : {"PUT /a", "POST /b", "POST /c", "POST /d"}) {
    EXPECT_FALSE(routes.match(line, {form, length}).depends_on_body) << line;
  }
}

TEST(RouteTable, AFormThatCannotBeReadIsPresumedToOverride) {
  const Routes routes{"DELETE /a"};
  constexpr Field large{"Content-Length", "1048577"};
  EXPECT_EQ(routes("POST /a", {multipart, large}), "DELETE /a?");
  EXPECT_FALSE(routes.match("POST /a", {multipart, large}).depends_on_body);
  EXPECT_EQ(routes("POST /a", {multipart, {"Transfer-Encoding", "chunked"}}), "DELETE /a?");
  EXPECT_EQ(routes("POST /a", {form, {"Content-Encoding", "gzip"}}, "\x1F\x8B"), "DELETE /a?");
  EXPECT_EQ(routes("POST /a", {multipart}, "--b\r\nbroken"), "DELETE /a?");
}

TEST(RouteTable, OnlyAnOptionsThatCarriesNothingIsAPreflight) {
  const Routes routes{"/sms", "OPTIONS /named"};
  EXPECT_TRUE(routes.match("OPTIONS /sms").preflight);
  EXPECT_TRUE(routes.match("OPTIONS /sms?mobile=1", {origin, asks_for_post}).preflight);
  EXPECT_TRUE(routes.match("OPTIONS /sms", {{"Content-Length", "0"}}).preflight);
  EXPECT_TRUE(routes.match("OPTIONS /named", {origin, asks_for_post}).preflight);

  EXPECT_FALSE(routes.match("OPTIONS /named").preflight);
  EXPECT_FALSE(routes.match("OPTIONS /sms?mobile=1").preflight);
  EXPECT_FALSE(
      routes.match("OPTIONS /sms", {origin, asks_for_post, {"Content-Length", "8"}}).preflight);
  EXPECT_FALSE(
      routes.match("OPTIONS /sms", {origin, asks_for_post, {"Transfer-Encoding", "chunked"}})
          .preflight);
  EXPECT_FALSE(
      routes.match("OPTIONS /sms", {origin, asks_for_post, {"X-HTTP-Method", "POST"}}).preflight);
  EXPECT_FALSE(routes.match("OPTIONS /sms?_method=POST", {origin, asks_for_post}).preflight);
  EXPECT_FALSE(routes.match("POST /sms", {origin, asks_for_post}).preflight);
}

TEST(RouteTable, AnOptionsWithArgumentsIsAPreflightOnlyAsABrowserSendsIt) {
  const Routes routes{"/sms", "/call/{mobile}"};
  EXPECT_FALSE(routes.match("OPTIONS /sms?mobile=1", {asks_for_post}).preflight);
  EXPECT_FALSE(routes.match("OPTIONS /sms", {{"Cookie", "session=1"}}).preflight);
  EXPECT_FALSE(routes.match("OPTIONS /sms", {{"Authorization", "Bearer t"}}).preflight);
  EXPECT_FALSE(routes.match("OPTIONS /call/1").preflight);
  EXPECT_TRUE(routes.match("OPTIONS /call/1", {origin, asks_for_post}).preflight);
}

TEST(RouteTable, APreflightMatchesThePoliciesOfTheRequestThatItAsksAbout) {
  const Routes routes{"POST /sms", "GET /sms"};
  EXPECT_EQ(routes("OPTIONS /sms", {origin, asks_for_post}), "POST /sms");
  EXPECT_EQ(routes("OPTIONS /sms"), "");
}

}  // namespace
}  // namespace sluice::detail
