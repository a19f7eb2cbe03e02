#include <random>
#include <string>
#include <vector>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sluice/rule_text.hpp>

#include "support/temp_dir.hpp"

namespace sluice {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

const std::string secret = "correct-horse-battery-staple-0123456789";
const std::string one = "a:\n  limits: [{count: 1}]\n";
const std::string two = "# new\nb:\n  limits:\n    - count: 2\n";

RuleText text_of(std::string bytes) { return {std::move(bytes), "rules.yaml"}; }

/// "LINE: PROBLEM", or "accepted".
std::string verdict(const std::string& file, const std::string& policies) {
  try {
    (void)text_of(file).with_policies(policies);
    return "accepted";
  } catch (const EditError& error) {
    return fmt::format("{}: {}", error.line(), error.what());
  }
}

struct Layout {
  std::string before;
  std::string shown;
  std::string edit;
  std::string after;
};

TEST(RuleText, ChangesNoByteOutsideThePolicies) {
  const std::vector<Layout> layouts{
      {"# top\npolicies:  # why\n    a:\n      limits: [{count: 1}]\n\n# size\nmax_body: 1KiB\n",
       one, two,
       "# top\npolicies:  # why\n    # new\n    b:\n      limits:\n        - count: 2\n\n# "
       "size\nmax_body: 1KiB\n"},
      {"max_body: 1KiB\r\npolicies:\r\n  a:\r\n    limits: [{count: 1}]", one, two,
       "max_body: 1KiB\r\npolicies:\r\n  # new\r\n  b:\r\n    limits:\r\n      - count: 2"},
      {"policies:\r  a: {}\rmax_body: 1KiB\r", "a: {}\n", "b: {}\r\nc: {}",
       "policies:\r  b: {}\r  c: {}\rmax_body: 1KiB\r"},
      {"\uFEFF---\n\"policies\":\n  a: {}\n...\n", "a: {}\n", "    b: {}\n\n",
       "\uFEFF---\n\"policies\":\n  b: {}\n...\n"},
      {"  policies:\n   a: {}\n  max_body: 1KiB\n", "a: {}\n", "b: {}",
       "  policies:\n   b: {}\n  max_body: 1KiB\n"},
      {"policies:\n  a: {}\n#  old: {}\n  b: {}\n#token: hunter2\n", "a: {}\n#  old: {}\nb: {}\n",
       "a: {}\n#  old: {}\nc: {}\n", "policies:\n  a: {}\n#  old: {}\n  c: {}\n#token: hunter2\n"},
      {"policies:\t{a: {}} # one\nmax_body: 1KiB", "{a: {}} # one\n", "{b: {}}",
       "policies: {b: {}}\nmax_body: 1KiB"},
      {"policies: {\n  a: {}\n}\n", "{\n  a: {}\n}\n", "b: {}", "policies:\n  b: {}\n"},
      {"max_body: 1KiB", "{}\n", "b: {}", "max_body: 1KiB\npolicies:\n  b: {}"},
      {"max_body: 1KiB\r\n# end\r\n", "{}\n", "b: {}",
       "max_body: 1KiB\r\npolicies:\r\n  b: {}\r\n# end\r\n"},
      {R"({"policies":{"a":{"limits":[{"message":"\"}"}]}},"max_body":"1KiB"})",
       R"({"a":{"limits":[{"message":"\"}"}]}})"
       "\n",
       "{b: {}}", R"({"policies":{b: {}},"max_body":"1KiB"})"},
      {"{policies: {a: {limits: [{message: it's}, {per: 1h, message: 'a''}'}]} # }\n}}\n",
       "{a: {limits: [{message: it's}, {per: 1h, message: 'a''}'}]} # }\n}\n", "{}",
       "{policies: {}}\n"},
      {"{max_body: 1KiB}", "{}\n", "{b: {}}", R"({"policies": {b: {}}, max_body: 1KiB})"},
      {"refusal:\n  body: |\n    {\"policies\":\n    1}\npolicies:\n  a: {}\n", "a: {}\n", "b: {}",
       "refusal:\n  body: |\n    {\"policies\":\n    1}\npolicies:\n  b: {}\n"},
  };
  for (const auto& [before, shown, edit, after] : layouts) {
    SCOPED_TRACE(before);
    const RuleText text = text_of(before);
    EXPECT_EQ(text.policies(), shown);
    ASSERT_EQ(verdict(before, edit), "accepted");
    const RuleText edited = text.with_policies(edit);
    EXPECT_EQ(edited.bytes(), after);
    EXPECT_EQ(edited.policies(), text_of(after).policies());
    EXPECT_EQ(edited.rules().policies.contains("b"), edit.find("b:") != std::string::npos);
  }
}

TEST(RuleText, KeepsEachEncodingThatYamlAllows) {
  const std::u32string before = U"# \U0001F6A6\npolicies:\n  a: {limits: [{message: 慢}]}\n";
  const std::u32string after = U"# \U0001F6A6\npolicies:\n  a: {limits: [{message: 快}]}\n";
  for (const int width : {2, 4}) {
    for (const int big : {0, 1}) {
      for (const std::u32string mark : {U"", U"\uFEFF"}) {
        const auto encoded = [&](std::u32string text) {
          if (width == 2) text.replace(2, 1, {0xD83D, 0xDEA6});
          std::string bytes;
          for (const char32_t unit : mark + text) {
            for (int i = 0; i < width; ++i)
              bytes += static_cast<char>(unit >> 8 * (big == 1 ? width - 1 - i : i));
          }
          return bytes;
        };
        const RuleText text = text_of(encoded(before));
        EXPECT_EQ(text.policies(), "a: {limits: [{message: 慢}]}\n");
        EXPECT_EQ(text.with_policies("a: {limits: [{message: 快}]}").bytes(), encoded(after));
      }
    }
  }
}

TEST(RuleText, AMistakeHasItsLineWithinTheEdit) {
  const std::string file = "# a\n# b\npolicies:\n  a: {}\nmax_body: 1KiB\n";
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"a:\n  limits:\n    - per: 5\n", "3: policies.a.limits[0].per"},
      {"\na:\n  limit: []\n", "3: policies.a: unknown field 'limit'"},
      {"a: {}\nb: {}\na: {}\n", "3: this name is repeated from line 1"},
      {"a: {}\nb: {limits: [\n", "2: "},
      {"a:\n\tmatch: /x\n", "2: "},
      {"a: {}\nb: {}\x04\n", "2: there is a control character"},
      {"policies:\n  a: {}\n", "1: an edit is what stands under"},
      {" \n", "1: there is no policy"},
      {"# nothing\n", "1: policies: has no value"},
      {"- a\n", "1: policies: is a list"},
  };
  for (const auto& [edit, expected] : mistakes)
    EXPECT_THAT(verdict(file, edit), StartsWith(expected));
  EXPECT_THAT(verdict("{max_body: 1KiB}", one), HasSubstr("write the policies in { }"));
}

TEST(RuleText, AnEditCannotChangeAnotherField) {
  const std::string apps = "apps: {p: {secrets: ['" + secret + "']}}";
  EXPECT_THAT(verdict("policies: {}\n", "{}\nmax_body: 1KiB"), HasSubstr("outside policies"));
  EXPECT_THAT(verdict("{policies: {}}", "{}, max_body: 1KiB"), HasSubstr("outside policies"));
  EXPECT_THAT(verdict("{policies: {}, " + apps + "}", "{}} #"), HasSubstr("outside policies"));
  EXPECT_NE(verdict("policies: {}\n" + apps, "{}\n---"), "accepted");
  EXPECT_THAT(verdict("policies: {}\n" + apps, "a: {limits: [{message: '"),
              AllOf(Not("accepted"), Not(HasSubstr("horse"))));
  const std::string anchored = "max_body: &n 1KiB\npolicies: {}\nclient_ip_header: *n\n";
  EXPECT_THAT(verdict(anchored, "a: {limits: [{message: &n X-Mine}]}"),
              HasSubstr("outside policies"));
}

TEST(RuleText, AnEditTakesAnAnchorFromOutsideOnlyAsTheFileDoes) {
  const std::string file =
      "trusted_proxies: &lan [10.0.0.0/8]\nupstream: &up {url: 'http://app'}\n"
      "apps: &apps {p: {secrets: [&s " +
      secret +
      "]}}\n"
      "policies:\n  a: {exempt: *lan, limits: [{}]}\n";
  EXPECT_EQ(verdict(file, "b: {exempt: *lan, limits: &own [{}]}\nc: {limits: *own}"), "accepted");
  EXPECT_EQ(verdict(file, "b: {upstream: {<<: *up, timeout: 1s}}"), "accepted");
  for (const char* edit : {"b: {limits: [{message: *s}]}", "b: {exempt: *s}", "*s : {}",
                           "b: {*s : 1}", "<<: *apps", "b: {deny: *apps}", "b: {deny: *lan}"}) {
    EXPECT_THAT(verdict(file, edit), StartsWith("1: this alias")) << edit;
  }
  EXPECT_THAT(verdict(file, "a: {}\nb:\n  exempt: *s"), StartsWith("3: this alias"));
  EXPECT_THAT(verdict(file, "b: {*s : 1, *s : 2}"),
              AllOf(HasSubstr("repeated"), Not(HasSubstr("horse"))));
}

TEST(RuleText, AnEditSendsRequestsOnlyWhereTheFileDoes) {
  const std::string file =
      "upstream: http://app\npolicies:\n  a: {upstream: {url: 'http://shop'}}\n";
  EXPECT_EQ(verdict(file, "b: {upstream: 'http://shop'}\nc: {upstream: {url: 'http://app'}}"),
            "accepted");
  EXPECT_EQ(verdict(file, "b: {upstream: {timeout: 1s}}"), "accepted");
  for (const char* upstream :
       {"'http://other'", "{url: 'http://other'}", "{<<: {url: 'http://other'}}",
        "{ca_file: my.pem}", "{server_name: other}"}) {
    EXPECT_THAT(verdict(file, fmt::format("b:\n  upstream: {}", upstream)),
                StartsWith("2: an edit may use only an upstream."));
  }
  EXPECT_NO_THROW(
      (void)text_of(file).with_policies("b: {upstream: 'http://other'}", RuleText::Author::owner));
}

std::string deferring(const std::string& source) {
  return "a: {limits: [{}], defer: {secret: " + source + "}}\n";
}
const std::string on_redis = "store: {redis: 'redis://127.0.0.1:1'}\npolicies:\n  ";

TEST(RuleText, AnEditReadsNoFileOrVariableThatTheFileDoesNot) {
  const test::TempDir files;
  const std::string own = deferring("{file: " + files.write("own", secret).string() + "}");
  EXPECT_EQ(verdict(on_redis + own, "# same\n" + own), "accepted");
  for (const std::string& source :
       {"{file: " + files.write("other", secret).string() + "}", std::string("{file: absent}"),
        std::string("{env: PATH}"), secret}) {
    EXPECT_THAT(verdict(on_redis + own, deferring(source)),
                StartsWith("1: an edit may use only a secret"));
  }
  EXPECT_THAT(
      verdict("policies: {}",
              "a: {limits: [{algorithm: fixed_window, align: 'file:/usr/share/zoneinfo/UTC'}]}"),
      HasSubstr("is unknown"));
}

TEST(RuleText, ASecretAmongThePoliciesIsHiddenAndKept) {
  const RuleText text = text_of(on_redis + deferring(secret));
  EXPECT_THAT(text.policies(), Not(HasSubstr("horse")));
  const std::string stand_in = text.policies().substr(text.policies().find("hidden"), 34);
  const RuleText edited =
      text.with_policies(text.policies() + "b: {limits: [{message: " + stand_in + "}]}");
  EXPECT_EQ(edited.rules().policies.at("a").defer->secret, secret);
  EXPECT_EQ(edited.rules().policies.at("b").limits.at(0).message, stand_in);
  EXPECT_NE(text_of(on_redis + deferring(secret + "x")).policies(), text.policies());
  EXPECT_THAT(text_of(on_redis + deferring("\"\\x41" + secret + "\"")).policies(),
              AllOf(HasSubstr("cannot be shown"), Not(HasSubstr("horse"))));
}

TEST(RuleText, RandomEditsNeverShowOrChangeTheRest) {
  const std::string apps = "apps: {p: {secrets: [&s '" + secret + "']}}";
  const std::vector<std::string> files{
      apps + "\npolicies:\n  a: {}\nmax_body: 1KiB\n", "max_body: 1KiB\npolicies: {a: {}}\n" + apps,
      "{max_body: 1KiB, policies: {}, " + apps + "}", "{" + apps + ", max_body: 1KiB}"};
  const std::vector<std::string> pieces{
      "{",  "}",  "{}", "a: ", "b: {}", "\n",  "  ",
      ", ", "'",  "\"", "#",   "*s ",   "&s ", "limits: [{message: ",
      "}]", "? ", ": ", "|",   "<<: ",  "---", "max_body: 2KiB"};
  std::mt19937 random(7);
  int accepted = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string edit;
    for (auto count = 1 + random() % 6; count > 0; --count)
      edit += pieces[random() % pieces.size()];
    try {
      const RuleText edited =
          text_of(text_of(files[round % files.size()]).with_policies(edit).bytes());
      ++accepted;
      EXPECT_EQ(edited.rules().max_body, 1024) << edit;
      EXPECT_THAT(edited.rules().apps->at("p").secrets, testing::ElementsAre(secret)) << edit;
      EXPECT_THAT(edited.policies(), Not(HasSubstr("horse"))) << edit;
    } catch (const EditError& error) {
      EXPECT_THAT(error.what(), Not(HasSubstr("horse"))) << edit;
    }
  }
  EXPECT_GT(accepted, 30);
}

TEST(RuleText, ListsTheFilesThatAreReadAndNotThoseThatAreWritten) {
  EXPECT_THAT(files_named_in("store: {file: state, password: {file: a}}\ntls: {cert_file: /b}\n"
                             "apps: {p: {secrets: [{file: c}]}}",
                             "/etc/rules.yaml"),
              testing::ElementsAre("/etc/a", "/b", "/etc/c"));
  EXPECT_THAT(files_named_in("{", "rules.yaml"), testing::IsEmpty());
}

TEST(RuleText, KeepsJsonsPairsOfSurrogates) {
  const std::string head = R"({"refusal": {"body": "\"\ud83d\ude00\""}, "policies": )";
  const RuleText file = text_of(head + R"({"\ud83d\ude01": {}}, "max_body": 9})");
  EXPECT_EQ(file.policies(), "{\"\\ud83d\\ude01\": {}}\n");
  const RuleText edited = file.with_policies(R"({"\ud83d\ude02": {}})");
  EXPECT_EQ(edited.bytes(), head + R"({"\ud83d\ude02": {}}, "max_body": 9})");
  EXPECT_TRUE(edited.rules().policies.contains("😂"));
}

TEST(RuleText, TakesAnEditThatIsAWholeDocument) {
  const std::string file = "policies:\n  a: {}\nmax_body: 1KiB\n";
  EXPECT_EQ(text_of(file).with_policies("---\nb: {}\n...\n").bytes(),
            "policies:\n\n  b: {}\nmax_body: 1KiB\n");
  EXPECT_THAT(verdict(file, "# mine\n---\nb: {limitz: []}"), StartsWith("3: "));
  EXPECT_THAT(verdict(file, "---\n"), HasSubstr("there is no policy"));
  EXPECT_THAT(verdict(file, "```yaml\nb: {}\n```"), HasSubstr("Markdown"));
}

}  // namespace
}  // namespace sluice
