#include <zlib.h>

#include <map>
#include <string>

#include "replay/fixture.hpp"
#include "replay/line_reader.hpp"

namespace sluice::test {
namespace {

using testing::ThrowsMessage;

std::string gzipped(const std::string& text) {
  const TempDir directory;
  const std::filesystem::path path = directory.path() / "log.gz";
  gzFile file = gzopen(path.c_str(), "wb");
  gzwrite(file, text.data(), static_cast<unsigned>(text.size()));
  gzclose(file);
  return read_file(path);
}

/// Each ASCII character between `before` and `after` NULs.
std::string widened(const std::string& text, std::size_t before, std::size_t after) {
  std::string wide;
  for (const char c : text) wide.append(before, '\0').append(1, c).append(after, '\0');
  return wide;
}

std::string replaced(std::string text, const std::string& ending) {
  for (auto at = text.find('\n'); at != text.npos; at = text.find('\n', at + ending.size()))
    text.replace(at, 1, ending);
  return text;
}

/// Longer than one read of the file.
std::string sample_log() {
  std::string log;
  for (int i = 0; i < 400; ++i)
    log += text_of({i, fmt::format("192.0.2.{}", i % 7), fmt::format("GET /{:0200}", i * 7919)});
  return log;
}

TEST_F(Replay, GivesOneResultHoweverTheLogWasSaved) {
  const std::string log = sample_log();
  const std::string expected = as_json(run(two_a_minute, log));
  ASSERT_THAT(expected, HasSubstr(R"({"requests":400,"admitted":98,"refused":302,"skipped":0,)"));
  const std::map<std::string, std::string> saved{
      {"CRLF", replaced(log, "\r\n")},
      {"CR", replaced(log, "\r")},
      {"blank lines", replaced(log, " \n\n")},
      {"no last line break", log.substr(0, log.size() - 1)},
      {"BOM", "\xEF\xBB\xBF" + log},
      {"UTF-16LE", "\xFF\xFE" + widened(replaced(log, "\r\n"), 0, 1)},
      {"UTF-16BE", "\xFE\xFF" + widened(log, 1, 0)},
      {"truncated under its writer", std::string(100'000, '\0') + log},
      {"gzip", gzipped(log)},
      {"gzip members", gzipped(log.substr(0, 1000)) + gzipped("") + gzipped(log.substr(1000))},
  };
  for (const auto& [how, bytes] : saved)
    EXPECT_EQ(as_json(run(two_a_minute, bytes)), expected) << how;
}

TEST_F(Replay, ReadsATruncatedGzipAsFarAsItGoes) {
  const std::string log = sample_log();
  const Report report = run(two_a_minute, gzipped(log).substr(0, gzipped(log).size() / 2));
  EXPECT_GT(report.requests(), 150);
  EXPECT_LT(report.requests(), 250);
  EXPECT_EQ(report.skipped_by_flaw.at(Flaw::cut_short).line, report.requests() + 1);
  EXPECT_THAT(notes_on(report), Contains(HasSubstr("0.log: its gzip data is cut short")));
}

TEST_F(Replay, CountsSkippedLinesAndSaysWhereTheFirstIs) {
  const std::string too_long(2 * replay::LineReader::longest_line, 'x');
  const Report report = run(two_a_minute, {text_of({}), text_of({}) + "\noops\n" + too_long + "\n" +
                                                            text_of({}) + "oops\n"});
  EXPECT_EQ(report.requests(), 3);
  EXPECT_EQ(report.skipped, 3);
  EXPECT_THAT(notes_on(report),
              ElementsAre(AllOf(HasSubstr("Skipped 2 lines"),
                                HasSubstr("1.log line 3, the first, has no [time]")),
                          HasSubstr("1.log line 4 is over 1 MiB")));
}

TEST_F(Replay, SaysWhyNoLineOfALogCanBeRead) {
  const std::map<std::string, std::string> causes{
      {"2026/03/01 00:00:00 [error] 7#7: open() failed\n", "line 1 has no [time]"},
      {"::1 - - [03/01/2026 00:00:00] \"GET /\" 200 5\n", "line 1 has no time like"},
      {"{\"when\":7}\n", "line 1 has no time like"},
      {"\x28\xB5\x2F\xFD....", "zstdcat"},
      {"PK\x03\x04....", "unzip -p"},
      {gzipped(gzipped(text_of({}))), "gzip twice over"},
      {gzipped(text_of({})).substr(0, 10) + "\xFF\xFF\xFF\xFF", "gzip data is damaged"},
  };
  for (const auto& each : causes) {
    EXPECT_THAT(
        [&] { run(two_a_minute, each.first); },
        ThrowsMessage<replay::LogError>(AllOf(HasSubstr("0.log: "), HasSubstr(each.second))));
    const Report among_others = run(two_a_minute, {each.first, text_of({})});
    EXPECT_EQ(among_others.requests(), 1);
    EXPECT_THAT(notes_on(among_others), Contains(HasSubstr(each.second)));
  }
}

TEST_F(Replay, ReportsAnEmptyLogAsEmpty) {
  const Report report = run(two_a_minute, std::string());
  EXPECT_EQ(report.requests(), 0);
  EXPECT_THAT(as_table(report), HasSubstr("empty"));
  EXPECT_THAT(as_html(report), HasSubstr("it is empty"));
}

TEST_F(Replay, RefusesWhatIsNoFile) {
  options.logs = {directory.path() / "absent.log"};
  EXPECT_THAT(
      [&] { run_files(two_a_minute); },
      ThrowsMessage<replay::LogError>(HasSubstr("absent.log: cannot read the log (No such")));
  options.logs = {directory.path()};
  EXPECT_THAT([&] { run_files(two_a_minute); },
              ThrowsMessage<replay::LogError>(HasSubstr("Is a directory")));
}

TEST_F(Replay, ReadsALogThatIsNamedTwiceOnce) {
  options.logs = {directory.write("a.log", times(2, {})), directory.path() / "." / "a.log"};
  const Report report = run_files(two_a_minute);
  EXPECT_EQ(report.requests(), 2);
  EXPECT_THAT(notes_on(report), ElementsAre(HasSubstr("named twice")));
}

}  // namespace
}  // namespace sluice::test
