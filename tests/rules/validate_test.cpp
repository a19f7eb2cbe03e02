#include "rules/validate.hpp"

#include <string>

#include <gtest/gtest.h>
#include <sluice/error.hpp>

#include "rules/address.hpp"
#include "rules/identity.hpp"

namespace sluice::detail {
namespace {

using namespace std::chrono_literals;
using std::chrono::days;

/// The field that a check finds fault with, or "none".
template <class Check>
std::string fault_in(const Check& check) {
  try {
    check();
  } catch (const ConfigError& error) {
    return error.where();
  }
  return "none";
}

std::string fault(const Limit& limit) {
  return fault_in([&] { validate_arithmetic(limit); });
}

std::string text(const HostPort& address) {
  return address.host + " " + std::to_string(address.port);
}

TEST(Validate, ArithmeticIsValidUpToEachBoundAndNoFurther) {
  EXPECT_EQ(fault({.count = 1, .per = 1ms, .cells = 1}), "none");
  EXPECT_EQ(fault({.count = 4'000'000'000, .per = days(3653), .cells = 1000}), "none");
  EXPECT_EQ(fault({.count = 0}), "count");
  EXPECT_EQ(fault({.count = 4'000'000'001}), "count");
  EXPECT_EQ(fault({.per = 999us}), "per");
  EXPECT_EQ(fault({.per = days(3653) + 1us}), "per");
  EXPECT_EQ(fault({.per = 1ms + 1ns}), "per");
  EXPECT_EQ(fault({.cells = 0}), "cells");
  EXPECT_EQ(fault({.cells = 1001}), "cells");

  constexpr auto bucket = Algorithm::token_bucket;
  EXPECT_EQ(fault({.count = 1, .per = 24h, .algorithm = bucket, .burst = 18263}), "none");
  EXPECT_EQ(fault({.count = 1, .per = 24h, .algorithm = bucket, .burst = 18264}), "burst");
  EXPECT_EQ(fault({.count = 1, .per = days(3653), .algorithm = bucket, .burst = 4'000'000'000}),
            "burst");
  EXPECT_EQ(fault({.algorithm = bucket, .burst = 0}), "burst");
}

TEST(Validate, IdentityIsTheNameOrWhatIsCounted) {
  EXPECT_EQ(limit_identity({.name = "burst"}), "burst");
  EXPECT_EQ(limit_identity({.key = "user+ip", .count = 5, .per = 60s}),
            "ip + user:1m:sliding_window");
}

TEST(Validate, OnlyAPolicyWithPatternsNeedsAUserSource) {
  Rules rules{.policies = {{"a", {.limits = {{.key = "user"}}}}}};
  EXPECT_EQ(fault_in([&] { validate("a", rules.policies["a"], EngineOptions()); }), "none");
  EXPECT_EQ(fault_in([&] { validate(rules, EngineOptions()); }), "none");
  rules.policies["a"].match = {"/a"};
  EXPECT_EQ(fault_in([&] { validate(rules, EngineOptions()); }), "policies.a.limits[0].key");
  EXPECT_EQ(fault_in([&] { validate(rules, EngineOptions{.user = {.header = "X-User"}}); }),
            "none");
}

TEST(Validate, RulesOverrideOnlyWhatTheySet) {
  const EngineOptions options = overlay({.trusted_proxies = {"10.0.0.1"}, .phone_country = 1},
                                        {.trusted_proxies = std::vector<std::string>()});
  EXPECT_TRUE(options.trusted_proxies.empty());
  EXPECT_EQ(options.phone_country, 1);
}

TEST(Address, HostsMayBeNamesOrEitherKindOfAddress) {
  EXPECT_EQ(text(listen_address("0.0.0.0:0")), "0.0.0.0 0");
  EXPECT_EQ(text(listen_address("[0::1]:8080")), "::1 8080");
  EXPECT_EQ(text(upstream_address("HTTP://My_App.internal/")), "my_app.internal 80");
  EXPECT_EQ(text(upstream_address("http://[2001:db8::1]:65535")), "2001:db8::1 65535");
  for (const char* url : {"", "http://", "http://:80", "http://a:", "http://a:0", "http://a b",
                          "http://[::1", "http://[::1]80", "ftp://a"}) {
    EXPECT_THROW((void)upstream_address(url), ConfigError) << url;
  }
}

TEST(Address, AnUpstreamLoopsOnlyIfItIsTheListener) {
  EXPECT_TRUE(reaches({"127.0.0.1", 80}, {"127.0.0.1", 80}));
  EXPECT_TRUE(reaches({"localhost", 80}, {"127.0.0.1", 80}));
  EXPECT_TRUE(reaches({"127.0.0.2", 80}, {"0.0.0.0", 80}));
  EXPECT_TRUE(reaches({"::1", 80}, {"::", 80}));
  EXPECT_FALSE(reaches({"127.0.0.1", 81}, {"127.0.0.1", 80}));
  EXPECT_FALSE(reaches({"127.0.0.2", 80}, {"127.0.0.1", 80}));
  EXPECT_FALSE(reaches({"::1", 80}, {"0.0.0.0", 80}));
  EXPECT_FALSE(reaches({"app", 80}, {"0.0.0.0", 80}));
}

}  // namespace
}  // namespace sluice::detail
