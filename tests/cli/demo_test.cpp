#include <csignal>
#include <filesystem>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "support/child_process.hpp"
#include "support/socket.hpp"

namespace sluice::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

class Demo : public ChildProcess {
 public:
  explicit Demo(int port, int service_port = 0, const std::string& state_home = "")
      : ChildProcess({SLUICE_SOURCE_DIR "/examples/demo/run", SLUICE_BIN_DIR},
                     {"SLUICE_DEMO_PORT=" + std::to_string(port),
                      "SLUICE_DEMO_SERVICE_PORT=" + std::to_string(service_port),
                      "XDG_STATE_HOME=" + state_home}) {}

  [[nodiscard]] bool becomes_ready() const {
    return wait_until([&] { return out().find("Ctrl-C") != std::string::npos; });
  }

  [[nodiscard]] int port() const {
    const std::string text = out();
    return std::stoi(text.substr(text.find(':', text.find("127.0.0.1")) + 1));
  }

  [[nodiscard]] std::vector<std::string> lines_to_try() const {
    std::vector<std::string> lines;
    std::istringstream text(out());
    for (std::string line; std::getline(text, line);) {
      if (line.starts_with("  ")) lines.push_back(line);
    }
    return lines;
  }

  /// The two parts of the dashboard's link.
  [[nodiscard]] std::string dashboard() const { return link().substr(0, link().find('#')); }
  [[nodiscard]] std::string token() const { return link().substr(link().find("#token=") + 7); }

  [[nodiscard]] std::string curl_admin(const std::string& path) const {
    return "curl -i -H 'Authorization: Bearer " + token() + "' " + dashboard() + path;
  }

 private:
  [[nodiscard]] std::string link() const { return lines_to_try().back(); }
};

std::string printed_by(const std::string& line) {
  ChildProcess shell({"sh", "-c", line}, {"no_proxy=127.0.0.1"});
  EXPECT_EQ(shell.wait(), 0) << line << shell.err();
  return shell.out();
}

std::vector<int> statuses_of(const std::string& curl_line, int times) {
  std::vector<int> statuses;
  for (int i = 0; i < times; ++i) {
    std::istringstream text(printed_by(curl_line));
    for (std::string word; text >> word;) {
      if (word.ends_with("HTTP/1.1")) text >> statuses.emplace_back();
    }
  }
  return statuses;
}

TEST(Demo, ItsLinesDoWhatItSays) {
  const Demo demo(0);
  ASSERT_TRUE(demo.becomes_ready()) << demo.err();
  const std::vector<std::string> lines = demo.lines_to_try();
  ASSERT_EQ(lines.size(), 12);
  EXPECT_THAT(statuses_of(lines[0], 1), ElementsAre(200));
  EXPECT_THAT(statuses_of(lines[1], 1), ElementsAre(429));
  EXPECT_THAT(printed_by(lines[9]), HasSubstr("Blocked"));
  printed_by(lines[10]);
  EXPECT_THAT(statuses_of(lines[1], 1), ElementsAre(200));
  EXPECT_THAT(statuses_of(lines[2], 6), ElementsAre(200, 200, 200, 200, 200, 200));
  EXPECT_THAT(statuses_of(lines[3], 6), ElementsAre(401, 401, 401, 401, 401, 429));
  EXPECT_THAT(printed_by(lines[2]), testing::ContainsRegex("Retry-After: 1[78][0-9][0-9]"));
  EXPECT_THAT(statuses_of(lines[4], 4), ElementsAre(200, 200, 200, 429));
  EXPECT_THAT(statuses_of(lines[5], 2), ElementsAre(200, 409));
  EXPECT_THAT(statuses_of(lines[6], 1), UnorderedElementsAre(200, 423));
  EXPECT_THAT(statuses_of(lines[7], 1), ElementsAre(401));
  EXPECT_THAT(statuses_of(lines[8], 2), ElementsAre(200, 200));
}

TEST(Demo, ItsLinkSignsInAndNothingOutlastsARun) {
  const std::string example = read_file(SLUICE_SOURCE_DIR "/examples/rules.yaml");
  const TempDir state_home;
  std::set<std::string> tokens;
  for (int run = 0; run < 2; ++run) {
    Demo demo(0, 0, state_home.path());
    ASSERT_TRUE(demo.becomes_ready()) << demo.err();
    EXPECT_TRUE(tokens.insert(demo.token()).second);
    EXPECT_THAT(printed_by("curl " + demo.dashboard()), HasSubstr("<title>Sluice</title>"));
    EXPECT_THAT(statuses_of(demo.lines_to_try()[0], 2), ElementsAre(200, 429));

    const std::string rules = printed_by(demo.curl_admin("api/rules"));
    const std::string version = rules.substr(rules.find(R"("version":")") + 11, 12);
    const std::string edit =
        R"( -X PUT --json '{"policies": "all: { match: /x, limits: [{ count: 1 }] }", )"
        R"("expected_version": ")" +
        version + "\"}'";
    EXPECT_THAT(statuses_of(demo.curl_admin("api/rules") + edit, 1), ElementsAre(200));
    demo.signal(SIGTERM);
    EXPECT_EQ(demo.wait(), 0);
  }
  EXPECT_TRUE(std::filesystem::is_empty(state_home.path()));
  EXPECT_EQ(read_file(SLUICE_SOURCE_DIR "/examples/rules.yaml"), example);
}

TEST(Demo, ASignalStopsBothServers) {
  // A background job ignores SIGINT, and a shell that inherits that cannot trap it.
  std::signal(SIGINT, SIG_DFL);
  for (const int signal : {SIGINT, SIGTERM}) {
    const int service_port = free_port();
    Demo demo(0, service_port);
    ASSERT_TRUE(demo.becomes_ready()) << demo.err();
    ASSERT_TRUE(is_listening(service_port) && is_listening(demo.port()));
    demo.signal(signal);
    EXPECT_EQ(demo.wait(), 0);
    EXPECT_FALSE(is_listening(service_port));
    EXPECT_FALSE(is_listening(demo.port()));
  }
}

TEST(Demo, ATakenPortIsReportedAndLeavesNothingRunning) {
  const Listener taken;
  const int service_port = free_port();
  Demo demo(taken.port(), service_port);
  EXPECT_EQ(demo.wait(), 1);
  EXPECT_THAT(demo.err(),
              HasSubstr("If its port is taken, choose another, as in SLUICE_DEMO_PORT="));
  EXPECT_FALSE(is_listening(service_port));
}

}  // namespace
}  // namespace sluice::test
