#include <filesystem>
#include <regex>
#include <string>
#include <vector>

#include <gtest/gtest.h>
#include <sluice/rules.hpp>

#include "support/temp_dir.hpp"

namespace sluice {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> rule_files_in(const std::string& markdown) {
  constexpr std::string_view opening = "```yaml\n";
  std::vector<std::string> files;
  for (auto at = markdown.find(opening); at != std::string::npos; at = markdown.find(opening, at)) {
    at += opening.size();
    const std::string block = markdown.substr(at, markdown.find("```", at) - at);
    if (("\n" + block).find("\npolicies:") != std::string::npos) files.push_back(block);
  }
  return files;
}

/// With a stand-in for each secret that the reader is to supply.
std::string with_secrets(const std::string& yaml) {
  return std::regex_replace(yaml, std::regex(R"(\{ *(env|file): [^}]*\})"), std::string(32, 's'));
}

TEST(Documented, EveryWholeRuleFileInTheDocsIsValid) {
  std::vector<fs::path> pages{fs::path(SLUICE_SOURCE_DIR) / "README.md"};
  for (const auto& entry : fs::recursive_directory_iterator(fs::path(SLUICE_SOURCE_DIR) / "docs")) {
    if (entry.path().extension() == ".md") pages.push_back(entry.path());
  }
  int checked = 0;
  for (const fs::path& page : pages) {
    for (const std::string& yaml : rule_files_in(test::read_file(page))) {
      EXPECT_NO_THROW((void)parse_rules(with_secrets(yaml), page)) << yaml;
      ++checked;
    }
  }
  EXPECT_GE(checked, 2);
}

TEST(Documented, TheExampleRulesCanBeServed) {
  const Rules rules = read_rules(SLUICE_SOURCE_DIR "/examples/rules.yaml", {.serving = true});
  for (const char* name : {"login", "register", "sms"}) EXPECT_TRUE(rules.policies.contains(name));
}

}  // namespace
}  // namespace sluice
