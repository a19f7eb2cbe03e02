#include "metrics/measured.hpp"

#include <thread>

#include <fmt/format.h>

namespace sluice::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

class MostRefused : public Measured {
 protected:
  /// Each as "COUNT FIELD=VALUE...", with "~" for a value that cannot be looked up.
  std::vector<std::string> listed() const {
    std::vector<std::string> lines;
    for (const RefusedCaller& entry : engine->metrics().most_refused) {
      lines.push_back(std::to_string(entry.count));
      for (const CallerField& field : entry.caller)
        lines.back() +=
            fmt::format(" {}{}{}", field.name, field.is_literal ? '=' : '~', field.value);
    }
    return lines;
  }

  /// How a caller whom a limit with this key refuses is listed.
  std::vector<std::string> shown(const std::string& key, const Call& call) {
    engine.emplace(EngineOptions{.phone_country = 86});
    const Guard guard = engine->guard("p", {.limits = {{.key = key, .count = 1, .per = 1h}}});
    EXPECT_TRUE(guard.admit(call));
    EXPECT_FALSE(guard.admit(call));
    return listed();
  }

  void call(const std::string& id, int times) const {
    for (int i = 0; i < times; ++i) (void)by_id.admit({.params = {{"id", id}}});
  }

  Guard by_id = engine->guard("p", {.limits = {{.key = "param.id", .count = 1, .per = 24h}}});
};

TEST_F(MostRefused, NamesACallerAsAnOperatorWouldType) {
  EXPECT_THAT(
      shown("phone(param.mobile) + ip", {.ip = ann, .params = {{"mobile", "138-0000-0000"}}}),
      ElementsAre("1 ip=203.0.113.5 param.mobile=+8613800000000"));
  EXPECT_THAT(shown("ip", {.ip = "2001:db8:1::9"}), ElementsAre("1 ip=2001:db8:1:0::"));
  EXPECT_THAT(shown("user or ip", {.ip = ann}), ElementsAre("1 ip=203.0.113.5"));
  EXPECT_THAT(shown("user or ip + route", {.ip = ann, .user = "ip=a:b#<"}),
              ElementsAre("1 user=ip=a:b#<"));
  EXPECT_THAT(shown("param.name", {.params = {{"name", "张三 A@b"}}}),
              ElementsAre("1 param.name=张三 a@b"));
  EXPECT_THAT(shown("param.name", {.ip = ann}), ElementsAre("1 param.name~<empty> ip=203.0.113.5"));
  EXPECT_THAT(shown("global", {.ip = ann}), IsEmpty());
}

TEST_F(MostRefused, ShowsNoCredential) {
  const Call call{.params = {{"password", "13800000000"}},
                  .headers = {{"X-Key", "13800000000"}, {"Cookie", "sid=13800000000"}}};
  for (const char* key : {"header.x-key", "phone(header.x-key)", "cookie.sid", "request"})
    EXPECT_THAT(shown(key, call), ElementsAre(testing::MatchesRegex("1 [a-z.-]+~#[0-9a-f]{32}")));
}

TEST_F(MostRefused, RecentRefusalsOutweighOldOnesWhichLapse) {
  call("old", 101);
  call("rare", 2);
  EXPECT_THAT(listed(), ElementsAre("100 param.id=old", "1 param.id=rare"));
  clock->advance(20min);
  call("new", 4);
  EXPECT_THAT(listed(), ElementsAre("3 param.id=new", "100 param.id=old", "1 param.id=rare"));
  EXPECT_THAT(engine->metrics().most_refused.at(1),
              testing::FieldsAre("p", "1 per 1d by param.id", testing::_, 100U, 20min));
  clock->advance(40min);
  EXPECT_THAT(listed(), ElementsAre("3 param.id=new"));
  call("old", 1);
  EXPECT_THAT(listed(), ElementsAre("1 param.id=old", "3 param.id=new"));
}

TEST_F(MostRefused, AFloodOfOneTimeCallersFromManyThreadsHidesNoHeavyOne) {
  call("heavy", 1);
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int t = 0; t < 4; ++t) {
    threads.emplace_back([&, t] {
      for (int i = 0; i < 2000; ++i) {
        call(fmt::format("{}-{}", t, i), 2);
        if (i % 20 == 0) call("heavy", 1);
        clock->advance(1us);
      }
    });
  }
  EXPECT_LE(listed().size(), 50U);
  threads.clear();
  const std::vector<RefusedCaller> top = engine->metrics().most_refused;
  ASSERT_EQ(top.size(), 50U);
  EXPECT_EQ(top[0].caller.at(0).value, "heavy");
  EXPECT_THAT(top[0].count, testing::AllOf(testing::Ge(380U), testing::Le(400U)));
}

TEST_F(MostRefused, ABannedCallerStaysListedThroughAReload) {
  load("policies: { login: { match: /**, limits: [{ count: 1, ban: 1h }] } }");
  for (int i = 0; i < 2; ++i) (void)post("/");
  load("policies: { login: { match: /**, limits: [{ count: 5, ban: 1h }] } }");
  EXPECT_FALSE(post("/"));
  EXPECT_THAT(listed(), ElementsAre("2 ip=203.0.113.5"));
  load("policies: { login: { match: /** } }");
  EXPECT_THAT(listed(), IsEmpty());
}

}  // namespace
}  // namespace sluice::test
