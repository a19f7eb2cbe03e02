#include "key/expression.hpp"

#include <gmock/gmock.h>
#include <sluice/error.hpp>

namespace sluice::detail {
namespace {

std::string canonical(std::string_view key) { return KeyExpression(key).text(); }

TEST(KeyExpression, HasOneTextForEachMeaning) {
  EXPECT_EQ(canonical(" phone( param.Mobile )+ip"), "ip + phone(param.mobile)");
  EXPECT_EQ(canonical("header.X-Device"), "header.x-device");
  EXPECT_EQ(canonical("exact(header.a)"), "header.a");
  EXPECT_EQ(canonical("exact(param.a)"), "exact(param.a)");
  EXPECT_EQ(canonical("cookie.SID"), "cookie.SID");
  EXPECT_EQ(canonical("param.手机号"), "param.手机号");
}

TEST(KeyExpression, OrBindsTighterThanPlus) {
  const KeyExpression key("user or ip + route");
  EXPECT_EQ(key.text(), "route + user or ip");
  EXPECT_THAT(std::vector(key.fields().begin(), key.fields().end()),
              testing::ElementsAre(KeyField{.kind = FieldKind::route},
                                   KeyField{.kind = FieldKind::user, .falls_back = true},
                                   KeyField{.kind = FieldKind::ip}));
}

TEST(KeyExpression, KnowsWhenItNeedsTheBody) {
  EXPECT_TRUE(KeyExpression("user or param.a").needs_body());
  EXPECT_TRUE(KeyExpression("request").needs_body());
  EXPECT_FALSE(KeyExpression("ip + header.a + path.id + tenant").needs_body());
}

TEST(KeyExpression, NamesTheMistake) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {" ", "is empty"},
      {"ip +", "missing at the end"},
      {"+ ip", "missing before \"+\""},
      {"ip, user", "join fields"},
      {"ip user", "join fields"},
      {"ip + ip", "twice"},
      {"header.a or ip", "only \"user\""},
      {"user or ip or global", "only \"user\""},
      {"user or user", "itself"},
      {"app or user or app", "itself"},
      {"param", "needs a name"},
      {"user.id", "takes no name"},
      {"params.mobile", "is not a field"},
      {"param.user[email]", "nest with dots"},
      {"header.a:b", "not the name of a header"},
      {"phone(ip)", "does not apply"},
      {"exact(request)", "does not apply"},
      {"lower(param.a)", "use phone() or exact()"},
      {"phone(param.a + ip)", "takes one field"},
      {"phone(param.a", "takes one field"}};
  for (const auto& [key, advice] : cases) {
    EXPECT_THAT([text = key] { canonical(text); },
                testing::ThrowsMessage<ConfigError>(testing::HasSubstr(advice)))
        << key;
  }
}

}  // namespace
}  // namespace sluice::detail
