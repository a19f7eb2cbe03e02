#include "key/json_search.hpp"

#include <random>

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

namespace sluice::detail {
namespace {

TEST(JsonSearch, AcceptsWhatAStrictParserAccepts) {
  const std::vector<std::string> tokens{"{",  "}",  "[", "]",  ",",       ":",    "\"a\"", "\"b\"",
                                        "1",  "-",  "0", ".",  "\"\\n\"", "true", " ",     "null",
                                        "\"", "\\", "x", "\n", "\"a\":",  "\x01"};
  const std::string sample = R"({"a":{"b":[1,-0.5,{"c":null}],"d":"x\ty"},"e":[[],{}],"f":true})";
  std::mt19937 random(1);
  int valid = 0;
  for (int i = 0; i < 20'000; ++i) {
    std::string text = i % 4 == 0 ? "" : sample;
    for (auto edits = 1 + random() % 3; edits > 0; --edits) {
      const std::size_t at = random() % (text.size() + 1);
      const std::size_t removed = random() % 3;
      text.replace(at, removed, random() % 4 == 0 ? "" : tokens[random() % tokens.size()]);
    }
    const std::string_view fault =
        search_json(text, "a.d", match_exact_name, [](const JsonValue&) {});
    if (fault == "gives it twice") continue;
    ASSERT_EQ(fault.empty(), nlohmann::json::accept(text)) << text;
    valid += fault.empty() ? 1 : 0;
  }
  EXPECT_GT(valid, 1000);
}

TEST(JsonSearch, FindsTextOnlyAtTheExactPath) {
  constexpr std::string_view json = R"({"a":{"id":7,"Name":"x"},"b.c":"y","list":[{"id":1}]})";
  EXPECT_EQ(find_json_text(json, "a.id"), "7");
  EXPECT_EQ(find_json_text(json, "b.c"), "y");
  EXPECT_EQ(find_json_text(json, "a.name"), std::nullopt);
  EXPECT_EQ(find_json_text(json, "a"), std::nullopt);
  EXPECT_EQ(find_json_text(json, "list.id"), std::nullopt);
}

}  // namespace
}  // namespace sluice::detail
