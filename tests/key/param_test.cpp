#include <gmock/gmock.h>

#include "key/form.hpp"
#include "key/keys.hpp"

namespace sluice::test {
namespace {

using namespace std::string_literals;
using Texts = std::vector<std::string>;

constexpr std::string_view json_type = "application/json";
constexpr std::string_view form_type = "application/x-www-form-urlencoded";
constexpr std::string_view multipart_type = "multipart/form-data; boundary=XX";
constexpr std::string_view missing = "<empty>@198.51.100.9";

std::string sent(std::string_view type, const std::string& body, const std::string& target = "/",
                 std::string_view key = "param.mobile") {
  return Keys().of(key,
                   Request{.target = target, .headers = {{"Content-Type", type}}, .body = body});
}

void expect_each(std::string_view type, const Texts& bodies, std::string_view result,
                 std::string_view key = "param.mobile") {
  for (const std::string& body : bodies) EXPECT_EQ(sent(type, body, "/", key), result) << body;
}

/// `rest` follows "form-data; ".
std::string part(const std::string& rest, const std::string& content = "138") {
  return "--XX\r\nContent-Disposition: form-data; " + rest + "\r\n\r\n" + content + "\r\n";
}

std::string closed(const std::string& parts) { return parts + "--XX--\r\n"; }

TEST(Param, IsTheSameInEveryCarrier) {
  for (const std::string_view type : std::initializer_list<std::string_view>{
           json_type, "Application/JSON; charset=\"UTF-8\"", "application/json;charset=GBK",
           "application/vnd.api+json", "text/plain", "", form_type, "image/png"}) {
    EXPECT_EQ(sent(type, R"({"mobile":"138"})"), "138") << type;
  }
  EXPECT_EQ(sent(form_type, "a=1&mobile=138"), "138");
  EXPECT_EQ(sent("application/x-www-form-urlencoded; charset=ISO-8859-1", "mobile=138&a=%E9"),
            "138");
  EXPECT_EQ(sent("", "mobile=138"), "138");
  EXPECT_EQ(sent(multipart_type, closed(part("name=\"mobile\""))), "138");
  EXPECT_EQ(sent(json_type, "", "/?mobile=138"), "138");
  EXPECT_EQ(Keys().of("param.mobile", Call{.params = {{"Mobile", "138"}}}), "138");
}

TEST(Param, CarriersMustAgree) {
  EXPECT_EQ(sent(json_type, R"({"mobile":"Ab"})", "/?mobile=aB"), "ab");
  EXPECT_EQ(sent(json_type, R"({"mobile":"138"})", "/?mobile="), "138");
  EXPECT_EQ(sent(json_type, R"({"mobile":null})", "/?mobile=138"), "138");
  EXPECT_EQ(sent(json_type, R"({"mobile":"138"})", "/?mobile=1380"), "!400");
  EXPECT_EQ(sent(form_type, R"({"a":"&mobile=139&","mobile":"138"})"), "!400");
  EXPECT_EQ(Keys().of("param.a", Call{.params = {{"a", "1"}, {"A", "2"}}}), "!400");
}

TEST(JsonParam, IsFoundUnderAnyNameThatBinds) {
  expect_each(json_type,
              {R"({"MOBILE":138})", R"({"\u006dobile":"\u003138"})", R"({"_mo-bile":"138"})",
               R"({"mobıle":"138"})", R"({"mobile":"138","_mobile":138})",
               "\xEF\xBB\xBF\r\n { \"mobile\" : 138 }\n"},
              "138");
  EXPECT_EQ(sent(json_type, R"({"phone_number":1})", "/", "param.phoneNumber"), "1");
}

TEST(JsonParam, UnrelatedMembersDoNotMatter) {
  expect_each(json_type,
              {R"({"id":123456789012345678901234567890,"x":1e999,"mobile":138})",
               R"({"cut":"\ud83d","a":1,"a":2,"mobile":138})",
               R"({"friend":{"mobile":139},"mobiles":[1],"mob":2,"mobile":138})"},
              "138");
  expect_each(json_type, {"{}", "[1,2]", R"([{"a":1}])", "null", "7", " ", R"({"mobile":" "})"},
              missing);
}

TEST(JsonParam, NumbersCountByValue) {
  expect_each(json_type,
              {R"({"mobile":13800000000})", R"({"mobile":1.38e10})", R"({"mobile":13800000000.00})",
               R"({"mobile":138000000000E-1})"},
              "13800000000");
  expect_each(json_type, {R"({"mobile":13800000000.5})", R"({"mobile":1e999})"}, "!400");
  EXPECT_EQ(sent(json_type, R"({"a":9.99})", "/", "exact(param.a)"), "9.99");
  EXPECT_EQ(sent(json_type, R"({"mobile":-9007199254740993})"), "-9007199254740993");
}

TEST(JsonParam, TwoReadingsAreRefused) {
  expect_each(
      json_type,
      {R"({"mobile":1,"mobile":1})", R"({"mobile":1,"Mobile":2})",
       R"({"mobile":null,"\u006dobile":2})", R"({"mobile":1,"mo_bile":2})", R"({"mobile":[1]})",
       R"({"mobile":[]})", R"({"mobile":{"a":1}})", R"([{"mobile":1}])", "mobile=1"},
      "!400");
}

TEST(JsonParam, LenientSyntaxIsRefusedUnderAnyType) {
  const Texts bodies{"{'mobile':1}",           "{mobile:1}",
                     R"({"mobile":1,})",       R"(/**/{"mobile":1})",
                     R"({"a":1}{"mobile":1})", R"({"a":1}],[{"mobile":1})",
                     R"({"mobile":01})",       R"({"a":"\x41"})",
                     "\f{\"mobile\":1}",       ")]}'\n{\"mobile\":1}",
                     R"({"mobile":"\ud83d"})", "{\"a\":\"\xff\"}"};
  for (const std::string& body : bodies) {
    EXPECT_EQ(sent(json_type, body, "/?mobile=decoy"), "!400") << body;
    EXPECT_EQ(sent("text/plain", body, "/?mobile=decoy"), "!400") << body;
  }
}

TEST(JsonParam, NestsUpTo128Deep) {
  const auto nested = [](std::size_t depth) {
    return R"({"mobile":1,"a":)" + repeated("[", depth - 1) + repeated("]", depth - 1) + "}";
  };
  EXPECT_EQ(sent(json_type, nested(128)), "1");
  EXPECT_EQ(sent(json_type, nested(129)), "!400");
  EXPECT_EQ(sent(json_type, nested(500'000)), "!400");
}

TEST(NestedParam, IsFoundInEveryNotation) {
  constexpr std::string_view key = "param.user.email";
  expect_each(json_type, {R"({"User":{"email":"a"},"email":"b"})", R"({"user.email":"a"})"}, "a",
              key);
  expect_each(form_type,
              {"user[email]=a&user[name]=b", "user%5Bemail%5D=a", "user.email=a&user=b",
               "user['email']=a", R"(user={"email":"a"})"},
              "a", key);
  expect_each(json_type, {R"({"user":[{"email":"a"}]})", R"({"user":{},"user":{"email":"a"}})"},
              "!400", key);
  expect_each(form_type, {"user[email][]=a", "user[email]=a&user.email=b"}, "!400", key);
  expect_each("", {R"({"items":[{"sku":"a"},{"sku":"b"}]})", "items[0][sku]=a&items[1][sku]=b"},
              "b", "param.items.1.sku");
}

TEST(FormParam, IsFoundUnderAnyNameThatBinds) {
  expect_each(form_type,
              {"MOBILE=138", "%6Dobile=%3138", "+mobile=+138", "a&[mobile]=138", "!mobile=138",
               "mobile%00x=138", "_mobile=on&mobile=138", "off=100%&a%=b;c&mobile2=1&mobile=138"},
              "138");
  EXPECT_EQ(sent(form_type, "phone.number=1", "/", "param.phone_number"), "1");
}

TEST(FormParam, IsFoundWhereExpressSkipsAByteOrderMarkOrTextAfterABracket) {
  expect_each(form_type, {"\xEF\xBB\xBFmobile=138", "a=1&[mobile]x=138"}, "138");
  expect_each(form_type, {"\xEF\xBB\xBFmobile=1&mobile=2", "a=1&[mobile]x[0]=1"}, "!400");
}

TEST(FormParam, TwoReadingsAreRefused) {
  for (const std::string form :
       {"mobile=1&mobile=1", "mobile=&Mobile=2", "mobile[]=1", "mobile[0]=1", "mobile.a=1",
        "mobile=1%", "mobile=%zz", "mobile=%ff", "mobile=1;a=2", "a=1;mobile=2", "mobile=1#a",
        "%u006dobile=1", "[mobile]a=b]=1", "[mobile]a=b%5D=1"}) {
    EXPECT_EQ(sent(form_type, form), "!400") << form;
    EXPECT_EQ(sent("", "", "/?" + form), "!400") << form;
  }
}

TEST(MultipartParam, IsFoundAsClientsSendIt) {
  const std::string file = part("name=f; filename=\"a \\\"b\\\".txt\"; filename*=utf-8''a.txt",
                                "--X\r\nmobile=1\0\xff"s);
  expect_each(
      multipart_type,
      {closed(file + part("name=mobile")), "preamble\r\n" + part("NAME=\"Mobile\"") + "--XX--",
       closed(part("name=a", "") + part("name=mobile\r\nContent-Transfer-Encoding: 8bit\r\n"
                                        "Content-Type: text/plain; charset=ISO-8859-1"))},
      "138");
  EXPECT_EQ(
      sent("multipart/form-data; charset=utf-8; Boundary=\"XX\"", closed(part("name=mobile"))),
      "138");
  EXPECT_EQ(sent(multipart_type, closed(part("name=user; filename=blob", R"({"id":7})")), "/",
                 "param.user.id"),
            "7");
  EXPECT_EQ(sent(multipart_type, closed("")), missing);
}

TEST(MultipartParam, TwoReadingsAreRefused) {
  const std::string good = part("name=mobile");
  expect_each(multipart_type,
              {closed(good + good), good, closed(part("name=a")) + closed(good),
               closed(part("name=a", "x\n" + good)), closed(part("name=\"mobile[]\"")),
               closed(part("name=a; name=mobile")), closed(part("name=a; name*=utf-8''mobile")),
               closed(part("name=\"mo\\bile\"")), closed(part("name=\"=?utf-8?q?mobile?=\"")),
               closed(part("name=a; filename=\"b; name=mobile\"")), closed(part("name=mobile x")),
               closed(part("name=a;\r\n name=mobile")), closed(part("filename=mobile")),
               closed(part("name=a\r\nContent-Disposition: form-data; name=mobile")),
               closed(part("name=mobile; filename=a.txt")),
               "--XX\nContent-Disposition: form-data; name=mobile\n\n138\n--XX--\n"},
              "!400");
  for (const char* type :
       {"multipart/form-data", "multipart/form-data; boundary=XX; boundary=Y",
        "multipart/form-data; xboundary=Y; boundary=XX", "multipart/form-data; boundary=XX,Y"}) {
    EXPECT_EQ(sent(type, closed(good)), "!400") << type;
  }
  expect_each(multipart_type,
              {closed(part("name=mobile\r\nContent-Transfer-Encoding: base64")),
               closed(part("name=mobile\r\nContent-Type: text/plain; charset=utf-16")),
               closed(part("name=_charset_", "IBM037") + good)},
              "!415");
}

TEST(MultipartParam, IsFoundUnderANameThatTomcatTrims) {
  expect_each(multipart_type,
              {closed(part("name=\"\vmobile\"")), closed(part("name=mobile\u3000"))}, "138");
}

TEST(MultipartParam, NeedsABoundaryThatEveryParserReadsAlike) {
  const auto under = [](const std::string& boundary) {
    return sent("multipart/form-data; boundary=\"" + boundary + '"',
                "--" + boundary +
                    "\r\nContent-Disposition: form-data; name=mobile\r\n\r\n138\r\n--" + boundary +
                    "--");
  };
  EXPECT_EQ(under("--=_Part 1*"), "138");
  for (const char* boundary : {"b =?utf-8?Q?c?=", "b\xE9", "b,c", "b\tc"})
    EXPECT_EQ(under(boundary), "!400") << boundary;
}

TEST(Body, ThatCannotBeReadIsRefusedDespiteADecoy) {
  const std::vector<std::pair<std::string, std::string>> bodies{
      {"application/xml", "<mobile>138</mobile>"},
      {"text/plain", " <mobile>138</mobile>"},
      {"application/x-protobuf", "\x0a\x03zzz"},
      {"application/x-yaml", "mobile: 138"},
      {"application/json", "{\0}\0"s},
      {"text/plain", "\xfe\xff\0{\0}"s},
      {"application/json; charset=utf-8; charset=utf-7", "{}"},
      {"application/json; charset=gbk", R"({"a":"中\"","b":1})"},
      {"application/x-www-form-urlencoded; charset=IBM037", "%94=%F1"},
      {"application/x-www-form-urlencoded; charset=gbk", "mobile=%D5%C5"}};
  for (const auto& [type, body] : bodies) {
    EXPECT_EQ(sent(type, body, "/?mobile=decoy"), "!415") << type;
  }
}

TEST(Body, ThatIsAFileHasNoParameters) {
  EXPECT_EQ(sent("image/png", "\x89PNG&mobile=1", "/?mobile=138"), "138");
  EXPECT_EQ(sent("text/plain", "100% sure; really", "/?mobile=138"), "138");
}

TEST(Body, NeedsOneTypeAndNoEncoding) {
  Keys keys;
  const auto with = [&](Field header) {
    return keys.of("param.a",
                   Request{.headers = {{"Content-Type", json_type}, header}, .body = R"({"a":1})"});
  };
  EXPECT_EQ(with({"content-type", json_type}), "1");
  EXPECT_EQ(with({"content-type", form_type}), "!400");
  EXPECT_EQ(with({"Content-Encoding", "identity"}), "1");
  EXPECT_EQ(with({"Content-Encoding", "gzip"}), "!415");
  EXPECT_THAT(keys.message, testing::StartsWith("param.a cannot be read: the body is compressed"));
}

TEST(Body, OfAMegabyteIsReadToItsEnd) {
  EXPECT_EQ(sent(json_type, "{" + repeated(R"("a":[1],)", 130'000) + R"("mobile":1})"), "1");
  EXPECT_EQ(sent(form_type, repeated("a=1;b&", 170'000) + "mobile=1"), "1");
  EXPECT_EQ(sent(multipart_type, closed(repeated(part("name=a"), 18'000) + part("name=mobile"))),
            "138");
}

TEST(FormValues, ListsEveryValueOfAName) {
  const std::vector<Field> form{{"Content-Type", form_type}};
  EXPECT_THAT(detail::form_values({"POST", "/?_method=P%55T&method=x", form, "a=1;_METHOD=patch"},
                                  "_method"),
              testing::ElementsAre("PUT", "patch"));
  const std::vector<Field> multipart{{"Content-Type", multipart_type}};
  EXPECT_THAT(detail::form_values({"POST", "/", multipart,
                                   part("name=_method", "PUT") + "--XX"
                                                                 "\r\n"},
                                  "_method"),
              testing::ElementsAre("PUT"));
}

}  // namespace
}  // namespace sluice::test
