#include <regex>

#include <fmt/core.h>

#include "support/temp_dir.hpp"
#include "tokens/token_node.hpp"

namespace sluice::test {
namespace {

std::string with_token(const std::string& yaml) {
  return std::regex_replace(yaml, std::regex(R"(\{ env: SLUICE_TOKEN \})"), node_token);
}

/// The manual's first block of code in this language.
std::string manual_block(const std::string& language) {
  const std::string page = read_file(SLUICE_SOURCE_DIR "/docs/token-service.md");
  const std::string opening = "```" + language + "\n";
  const std::string rest = page.substr(page.find(opening) + opening.size());
  return rest.substr(0, rest.find("```"));
}

TEST(Documented, TheManualsCommandsAndClientWork) {
  TokenNode node(with_token(manual_block("yaml")));
  const auto run = [&](const std::string& program, const std::string& language) {
    return output_of({program, "-c",
                      std::regex_replace(manual_block(language), std::regex(":8082"),
                                         fmt::format(":{}", node.port()))});
  };
  EXPECT_THAT(run("sh", "sh"), testing::MatchesRegex(R"(.*"granted":1\}.*"reason":"limited".*)"
                                                     R"("granted":50\}.*"lease_ms":5000\}.)"));
  EXPECT_THAT(run("/usr/bin/python3", "python"), HasSubstr("paying under fence"));
  EXPECT_EQ(node.post("admit", R"({"policy":"payment","user":"42","params":{"order":"A-7"}})")
                .body["replay"],
            "paid");
}

TEST(Documented, TheExampleRulesAreAsOpenApiDescribes) {
  const std::string rules = with_token(read_file(SLUICE_SOURCE_DIR "/examples/tokens/rules.yaml"));
  EXPECT_NO_THROW((void)parse_rules(rules, "rules", {.serving = true}));
  const TokenNode node(rules + R"(
  trial: { limits: [{ key: global, count: 1, dry_run: true }] }
  hook: { match: POST /hook, signature: { scheme: github, app: code } }
  file: { match: /file, idempotent: { replay: true } }
apps: { code: { secrets: [)" +
                       node_token + "] } }");
  EXPECT_EQ(
      output_of({"/usr/bin/python3", SLUICE_SOURCE_DIR "/tests/tokens/openapi_check.py",
                 SLUICE_SOURCE_DIR "/server/tokens/openapi.yaml", std::to_string(node.port())}),
      "6 calls are as described\n");
}

}  // namespace
}  // namespace sluice::test
