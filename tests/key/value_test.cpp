#include <array>
#include <random>
#include <set>
#include <tuple>

#include <gmock/gmock.h>

#include "key/keys.hpp"

namespace sluice::test {
namespace {

std::string key_of(std::string_view key, std::string_view value, std::optional<int> country = {}) {
  return Keys({.phone_country = country}).of(key, Call{.params = {{"a", value}}});
}
std::string folded(std::string_view value) { return key_of("param.a", value); }
std::string exact(std::string_view value) { return key_of("exact(param.a)", value); }
std::string phone(std::string_view value, std::optional<int> country = 86) {
  return key_of("phone(param.a)", value, country);
}

TEST(KeyValue, OneAccountHasOneKey) {
  for (const char* text :
       {"ann@example.test", "Ann@Example.TEST", " \tann@example.test\r\n",
        "ａｎｎ＠ｅｘａｍｐｌｅ．ｔｅｓｔ", "\u3000an\u200bn@example.test\u00a0\u200b "}) {
    EXPECT_EQ(folded(text), "ann@example.test") << text;
  }
  EXPECT_EQ(folded("Stra\u00dfe"), "strasse");
  EXPECT_EQ(folded("E\u0301"), "%C3%A9");
  EXPECT_EQ(folded("a" + repeated("\u200b", 5'000) + "nn"), "ann");
}

TEST(KeyValue, AsciiIsFoldedAsOtherTextIs) {
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    std::string text(1 + random() % 70, 'a');
    for (char& c : text) c = static_cast<char>(random() % 128);
    ASSERT_EQ(folded(text), folded(text + "\u200b")) << text;
  }
}

TEST(KeyValue, AKeyIsTheSameWhetherOrNotItIsExplained) {
  const detail::KeySettings settings({});
  const auto read = [&](const char* key, const Call& call, std::vector<std::string>* notes) {
    detail::KeyBuffer out;
    detail::KeyReader reader(settings, call);
    const detail::KeyStatus status =
        reader.append(detail::KeyExpression(key), OnMissing::per_address, {}, out, notes);
    return std::tuple(status, reader.missed(), fmt::to_string(out));
  };
  const std::array<std::string, 8> values{"",    "Ann:7",     "ann:7",         " Ann",
                                          "Änn", "010.2.3.4", "[2001:db8::1]", repeated("a", 65)};
  std::vector<std::string> notes;
  for (const std::string& first : values) {
    for (const std::string& second : values) {
      for (const char* other : {"a", "A_", "b"}) {
        const Call call{.ip = first, .user = second, .params = {{"a", first}, {other, second}}};
        for (const char* key : {"ip", "user", "param.a", "param.c"})
          ASSERT_EQ(read(key, call, nullptr), read(key, call, &notes)) << key << first << second;
      }
    }
  }
}

TEST(KeyValue, ExactKeepsEveryByte) {
  EXPECT_EQ(exact(" Ann\xff"), "%20Ann%FF");
  EXPECT_EQ(folded("Ann\xff"), "!400");
}

TEST(KeyValue, BlankIsMissing) {
  for (const char* text : {"", "  ", "\u3000\u200b"}) {
    EXPECT_EQ(folded(text), "<empty>");
    EXPECT_EQ(exact(text), "<empty>");
    EXPECT_EQ(phone(text), "<empty>");
  }
}

TEST(KeyValue, LongOnesBecomeTheSameDigestEverywhere) {
  EXPECT_EQ(folded(repeated("a", 64)), repeated("a", 64));
  EXPECT_EQ(folded(repeated("a", 65)).size(), 33U);
  // The SHA-256 of a million a's, from FIPS 180-2.
  constexpr std::string_view digest = "#cdc76e5c9914fb9281a1c7e284d73e67";
  EXPECT_EQ(exact(repeated("a", 1'000'000)), digest);
  EXPECT_EQ(folded(repeated("Ａ", 5'000) + repeated("A", 995'000)), digest);
  EXPECT_NE(exact(digest), digest);
}

TEST(KeyValue, HostileUnicodeGetsADigest) {
  EXPECT_EQ(folded("a" + repeated("\u0301\u0316", 4'000)).size(), 33U);
  EXPECT_EQ(folded(repeated("\ufdfa", 5'000)).size(), 33U);
}

TEST(KeyValue, TooMuchToFoldIsRefused) {
  const std::string most = repeated("é", 8192);
  EXPECT_EQ(folded(most).size(), 33U);
  EXPECT_EQ(folded(most + "é"), "!400");
  EXPECT_EQ(phone(most + "é"), "!400");
  EXPECT_EQ(exact(most + "é").size(), 33U);
  EXPECT_EQ(Keys().of("param.a", Call{.params = {{"a", most}, {"_a", most}}}), "!400");
}

TEST(KeyValue, DifferentValuesNeverShareAKey) {
  const std::vector<std::string> pieces{"a", ":", "%", "%3A", "<empty>", "@",
                                        "=", "#", "{", "\n",  "é"};
  std::mt19937 random(1);
  const auto make_value = [&] {
    std::string value = "x";
    for (auto n = random() % 3; n > 0; --n) value += pieces[random() % pieces.size()];
    return value;
  };
  Keys keys;
  std::set<std::pair<std::string, std::string>> values;
  std::set<std::string> texts;
  for (int i = 0; i < 2000; ++i) {
    const auto& [a, b] = *values.emplace(make_value(), make_value()).first;
    const std::string text =
        keys.of("exact(param.a) + exact(param.b)", Call{.params = {{"a", a}, {"b", b}}});
    ASSERT_THAT(text, testing::MatchesRegex("[A-Za-z0-9%@]+:[A-Za-z0-9%@]+"));
    texts.insert(text);
  }
  EXPECT_EQ(texts.size(), values.size());
  EXPECT_EQ(folded("<empty>"), "%3Cempty%3E");
}

TEST(Phone, OneNumberHasOneKey) {
  for (const char* text :
       {"13800000000", "+8613800000000", "0086 138-0000-0000", "8613800000000", " 86 13800000000",
        "013800000000", "000013800000000", "+86 (0)138 0000 0000", "+86 8613800000000",
        "＋８６１３８００００００００", "١٣٨٠٠٠٠٠٠٠٠", "138\u20130000\u200b0000", "tel:13800000000",
        "13800000000abc", "\n13800000000,"}) {
    EXPECT_EQ(phone(text), "+8613800000000") << text;
  }
}

TEST(Phone, OtherCountriesAreApart) {
  EXPECT_EQ(phone("+13800000000"), "+13800000000");
  EXPECT_EQ(phone("+49 13800000000"), "+4913800000000");
  EXPECT_EQ(phone("+44 (0)20 7946 0000"), "+442079460000");
  EXPECT_EQ(phone("00353 01 234 5678"), "+35312345678");
}

TEST(Phone, FollowsTheHomeCountrysDialling) {
  EXPECT_EQ(phone("1 (202) 555-0100", 1), phone("202.555.0100", 1));
  EXPECT_EQ(phone("011 44 20 7946 0000", 1), "+442079460000");
  EXPECT_EQ(phone("8 916 000 00 00", 7), "+79160000000");
  EXPECT_EQ(phone("9198765432", 91), phone("+91 9198765432", 91));
  EXPECT_EQ(phone("8613800000000", std::nullopt), phone("+86 13800000000", std::nullopt));
}

TEST(Phone, RefusesWhatCouldBeSeveralNumbers) {
  for (const char* text : {"13800000000,13900000000", "13800000000 13900000000", "13800000000x1",
                           "138a00000000", "1234567890123456789012345678901234567890"}) {
    EXPECT_EQ(phone(text), "!400") << text;
  }
}

TEST(Phone, RefusesMoreDigitsThanItsCountryHas) {
  for (const char* text : {"138000000001", "13800000000-1", "+86 13800000000 12", "447700900000",
                           "+1 202 555 0100 1", "+44 7700 900000/1", "+852 5123 45678"}) {
    EXPECT_EQ(phone(text), "!400") << text;
  }
  EXPECT_EQ(phone("+52 1 55 1234 5678"), "+525512345678");
  EXPECT_EQ(phone("+7 8 916 000 00 00"), "+79160000000");
}

TEST(Phone, FoldsOtherText) {
  EXPECT_EQ(phone("Ann90@example.test"), "ann90@example.test");
  EXPECT_EQ(phone("123"), "123");
}

TEST(Phone, NeedsARealCallingCode) {
  for (const int code : {0, -1, 8, 861, 1000}) {
    EXPECT_EQ(fault_in({.phone_country = code}), "phone_country") << code;
  }
  for (const int code : {1, 7, 44, 852}) EXPECT_EQ(fault_in({.phone_country = code}), "") << code;
}

}  // namespace
}  // namespace sluice::test
