#include <gtest/gtest.h>
#include <sluice/sluice.hpp>

namespace sluice::test {
namespace {

Guard guard_of(const std::string& policy) {
  Engine engine;
  engine.load(parse_rules("phone_country: 86\npolicies:\n  p: " + policy, "rules",
                          {.program_supplies_user = true}));
  return engine.guard("p");
}

int status(const Guard& guard, const Call& call) {
  const Permit permit = guard.admit(call);
  return permit ? 200 : permit.rejection().status();
}

TEST(Lists, DenyRefusesAddressesRangesAndValuesAndSpendsNothing) {
  const Guard guard = guard_of(
      R"({ deny: [203.0.113.5, "2001:db8::/32", user=mallory, { param.mobile: [13800000000] }],
                                    limits: [{ key: global, count: 1 }, { key: phone(param.mobile) }] })");
  EXPECT_EQ(status(guard, {.ip = "::ffff:203.0.113.5"}), 403);
  EXPECT_EQ(status(guard, {.ip = "2001:db8:7::1"}), 403);
  EXPECT_EQ(status(guard, {.ip = "203.0.113.6", .user = "mallory"}), 403);
  EXPECT_EQ(status(guard, {.ip = "203.0.113.6", .params = {{"mobile", "+86 138-0000-0000"}}}), 403);
  EXPECT_EQ(status(guard, {.ip = "203.0.113.6", .user = "ann"}), 200);
}

TEST(Lists, AllowAdmitsOnlyThoseListedAndDenyWins) {
  const Guard guard =
      guard_of("{ allow: { ip: 10.0.0.0/8, header.X-Key: s3cret }, deny: 10.0.0.9 }");
  EXPECT_EQ(status(guard, {.ip = "10.1.2.3"}), 200);
  EXPECT_EQ(status(guard, {.ip = "203.0.113.5", .headers = {{"X-Key", "s3cret"}}}), 200);
  EXPECT_EQ(status(guard, {.ip = "203.0.113.5", .headers = {{"X-Key", "S3CRET"}}}), 403);
  EXPECT_EQ(status(guard, {.ip = "10.0.0.9"}), 403);
  EXPECT_EQ(status(guard, {}), 403);
  EXPECT_EQ(status(guard_of("{ allow: [] }"), {.ip = "10.1.2.3"}), 403);
}

TEST(Lists, ExemptLiftsLimitsAndNothingElse) {
  const Guard guard = guard_of(
      "{ exempt: [user=admin, 10.0.0.1], limits: [{ key: global, count: 1 }], idempotent: { "
      "window: 1h } }");
  for (const char* id : {"1", "2"}) {
    EXPECT_EQ(status(guard, {.user = "admin", .params = {{"id", id}}}), 200);
    EXPECT_EQ(status(guard, {.ip = "10.0.0.1", .params = {{"id", id}}}), 200);
  }
  EXPECT_EQ(status(guard, {.user = "admin", .params = {{"id", "1"}}}), 409);
  EXPECT_EQ(status(guard, {.user = "ann"}), 200);
  EXPECT_EQ(status(guard, {.user = "bob"}), 429);
}

}  // namespace
}  // namespace sluice::test
