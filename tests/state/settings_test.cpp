// Which state file a rule file gets.
#include <sluice/rules.hpp>

#include "state/saved_store.hpp"

namespace sluice::test {
namespace {

constexpr std::string_view served = "listen: 127.0.0.1:8080\nupstream: http://127.0.0.1:3000\n";

std::optional<std::string> file_of(std::string_view more, const fs::path& rules = "/etc/a.yaml") {
  return parse_rules(std::string(served).append(more), rules, {.serving = true}).store->file;
}

TEST(StateSettings, EachRuleFileThatIsServedHasItsOwn) {
  EXPECT_THAT(file_of("").value(), testing::ContainsRegex("/a-[0-9a-f]{16}\\.state$"));
  EXPECT_EQ(file_of("store: { max_keys: 5 }"), file_of("store: memory", "/etc/./a.yaml"));
  EXPECT_NE(file_of(""), file_of("", "/srv/a.yaml"));
  EXPECT_EQ(file_of("", "a.yaml"), file_of("", fs::current_path() / "a.yaml"));
  EXPECT_FALSE(parse_rules(served).store);
  EXPECT_EQ(file_of("", "rules"), std::nullopt);
}

TEST(StateSettings, ALinkThatIsSwappedKeepsItsFile) {
  const TempDir files;
  const fs::path link = files.path() / "rules.yaml";
  fs::create_symlink(files.write("first", served), link);
  const Rules first = read_rules(link, {.serving = true});
  fs::remove(link);
  fs::create_symlink(files.write("second", served), link);
  EXPECT_TRUE(read_rules(link, {.serving = true}).store == first.store);
}

TEST(StateSettings, ItCanBeMovedOrTurnedOff) {
  EXPECT_EQ(file_of("store: { file: kept/a.state }"), "/etc/kept/a.state");
  EXPECT_EQ(file_of("store: { file: false }"), "");
  EXPECT_EQ(file_of("store: { file: Off }"), "");
  EXPECT_EQ(file_of("store: { redis: 'redis://127.0.0.1' }"), std::nullopt);
}

TEST(StateSettings, MistakesAreNamed) {
  const auto expect_mistake = [](std::string_view text, const char* cause) {
    EXPECT_THAT([&] { (void)file_of(text); }, testing::ThrowsMessage<ConfigError>(testing::AllOf(
                                                  HasSubstr("a.yaml:3"), HasSubstr(cause))));
  };
  expect_mistake("store: { file: true }", "on by default");
  expect_mistake("store: { file: ~/a.state }", "only a shell");
  expect_mistake("store: { file: a.state, redis: 'redis://127.0.0.1' }", "for the memory store");
  expect_mistake("store: { save_every: 0s }", "out of range");
}

}  // namespace
}  // namespace sluice::test
