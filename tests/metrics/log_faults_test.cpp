#include "metrics/measured.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "support/wait_until.hpp"
#include "text/json.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

/// A named pipe whose reader reads only when told.
class IdlePipe {
 public:
  explicit IdlePipe(const std::filesystem::path& path) {
    mkfifo(path.c_str(), 0600);
    descriptor_ = open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  }
  ~IdlePipe() { close(descriptor_); }

  /// All that it has been sent so far.
  const std::string& drain() {
    std::array<char, 65536> block{};
    for (ssize_t size = 0; (size = read(descriptor_, block.data(), block.size())) > 0;)
      text_.append(block.data(), size);
    return text_;
  }

 private:
  int descriptor_;
  std::string text_;
};

/// The decisions that a log holds, and those that it says were dropped.
std::pair<std::uint64_t, std::uint64_t> tally_of(const std::string& log) {
  std::pair<std::uint64_t, std::uint64_t> tally;
  for (const std::string& line : lines_of(log.substr(0, log.rfind('\n') + 1))) {
    const std::size_t at = line.find("\"dropped\":");
    at == std::string::npos ? ++tally.first : tally.second += std::stoull(line.substr(at + 10));
  }
  return tally;
}

class TroubledLog : public Measured {
 protected:
  void log_with(const std::string& settings) {
    load("decision_log: { " + settings + " }\npolicies: { p: { match: /** } }");
  }
  void send(int count, const std::string& target = "/") {
    for (int i = 0; i < count; ++i, ++sent) EXPECT_TRUE(post(target));
  }
  /// Waits until each decision has been written or dropped, and gives how many of each.
  std::pair<std::uint64_t, std::uint64_t> settled() {
    Metrics metrics;
    EXPECT_TRUE(wait_until([&] {
      metrics = engine->metrics();
      return metrics.log_lines_written + metrics.log_lines_dropped == sent;
    }));
    return {metrics.log_lines_written, metrics.log_lines_dropped};
  }
  std::string text() const { return read_file(files.path() / "log"); }

  std::uint64_t sent = 0;
};

TEST_F(TroubledLog, AFloodIsCutToTheRateAndTheRestIsCounted) {
  log_with("file: log, max_rate: 2");
  send(100);
  clock->advance(1s);
  send(100);
  const std::pair<std::uint64_t, std::uint64_t> expected{22, 178};
  EXPECT_EQ(settled(), expected);
  EXPECT_TRUE(wait_until([&] { return tally_of(text()) == expected; }));
}

TEST_F(TroubledLog, AFileAtItsMaxSizeTakesNoMoreUntilItIsEmptied) {
  log_with("file: log, max_size: 8KiB");
  send(500);
  const auto [written, dropped] = settled();
  EXPECT_GT(dropped, 0U);
  EXPECT_LT(text().size(), 12U << 10);
  EXPECT_EQ(tally_of(text()).first, written);
  EXPECT_THAT(warnings(), ElementsAre(HasSubstr("max_size")));

  std::filesystem::resize_file(files.path() / "log", 0);
  send(1);
  engine.reset();
  EXPECT_EQ(tally_of(text()), std::pair(std::uint64_t{1}, dropped));
}

TEST_F(TroubledLog, AFileThatCannotGrowWarnsOnceAndItsTornLineSpoilsNoOther) {
  log_with("file: log");
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tiny{.rlim_cur = 30, .rlim_max = usual.rlim_max};
  setrlimit(RLIMIT_FSIZE, &tiny);
  send(1);
  settled();
  send(9);
  const std::uint64_t dropped = settled().second;
  setrlimit(RLIMIT_FSIZE, &usual);
  EXPECT_EQ(dropped, 10U);
  EXPECT_THAT(warnings(), ElementsAre(HasSubstr("File too large")));
  send(1);
  engine.reset();
  const std::vector<std::string> lines = lines_of(text());
  ASSERT_EQ(lines.size(), 3U);
  EXPECT_EQ(lines[0].size(), 30U);
  EXPECT_TRUE(detail::is_json(lines[1]) && detail::is_json(lines[2]));
}

TEST_F(TroubledLog, AStuckPipeHoldsUpNoCallAndIsToldWhatItMissed) {
  IdlePipe pipe(files.path() / "pipe");
  log_with("file: pipe, max_rate: 1000000");
  send(1000);
  const std::string large = "/#" + std::string(200'000, 'a');
  while (engine->metrics().log_lines_dropped == 0 && sent < 1200) {
    EXPECT_FALSE(post(large));
    ++sent;
  }
  const std::uint64_t dropped = engine->metrics().log_lines_dropped;
  EXPECT_GT(dropped, 0U);
  EXPECT_TRUE(
      wait_until([&] { return tally_of(pipe.drain()) == std::pair(sent - dropped, dropped); }));
}

TEST_F(TroubledLog, AStuckPipeHoldsUpNeitherTheNextFileNorTheEnd) {
  IdlePipe pipe(files.path() / "pipe");
  log_with("file: pipe");
  send(1000);
  log_with("file: log");
  send(1);
  EXPECT_GT(settled().second, 0U);
  EXPECT_EQ(tally_of(text()).first, 1U);

  log_with("file: pipe");
  send(10);
  engine.reset();
  for (const std::string& line : lines_of(pipe.drain())) EXPECT_TRUE(detail::is_json(line));
}

TEST_F(TroubledLog, APipeWhoseReaderLeavesKillsNothing) {
  {
    const IdlePipe pipe(files.path() / "pipe");
    log_with("file: pipe");
  }
  send(3);
  EXPECT_EQ(settled().second, 3U);
  EXPECT_THAT(warnings(), ElementsAre(HasSubstr("Broken pipe")));
  EXPECT_THAT([&] { log_with("file: pipe"); },
              testing::ThrowsMessage<ConfigError>(HasSubstr("start the pipe's reader")));
}

TEST_F(TroubledLog, OneThatCannotBeOpenedFailsTheLoadAndChangesNothing) {
  log_with("file: log");
  EXPECT_THAT([&] { load("decision_log: absent/log\npolicies: { other: { match: /** } }"); },
              testing::ThrowsMessage<ConfigError>(HasSubstr("No such file or directory")));
  send(1);
  EXPECT_EQ(settled().first, 1U);
  EXPECT_THAT(text(), HasSubstr(R"("policies":["p"])"));
}

}  // namespace
}  // namespace sluice::test
