#include <csignal>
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
  explicit Demo(int port, int service_port = 0)
      : ChildProcess({SLUICE_SOURCE_DIR "/examples/demo/run", SLUICE_BIN_DIR},
                     {"SLUICE_DEMO_PORT=" + std::to_string(port),
                      "SLUICE_DEMO_SERVICE_PORT=" + std::to_string(service_port)}) {}

  [[nodiscard]] bool becomes_ready() const {
    return wait_until([&] { return out().find("Ctrl-C") != std::string::npos; });
  }

  [[nodiscard]] int port() const {
    const std::string text = out();
    return std::stoi(text.substr(text.find(':', text.find("127.0.0.1")) + 1));
  }

  [[nodiscard]] std::vector<std::string> curl_lines() const {
    std::vector<std::string> lines;
    std::istringstream text(out());
    for (std::string line; std::getline(text, line);) {
      if (line.starts_with("  ")) lines.push_back(line);
    }
    return lines;
  }
};

std::vector<int> statuses_of(const std::string& curl_line, int times) {
  std::vector<int> statuses;
  for (int i = 0; i < times; ++i) {
    ChildProcess curl({"sh", "-c", curl_line}, {"no_proxy=127.0.0.1"});
    EXPECT_EQ(curl.wait(), 0) << curl.err();
    std::istringstream text(curl.out());
    for (std::string word; text >> word;) {
      if (word.ends_with("HTTP/1.1")) text >> statuses.emplace_back();
    }
  }
  return statuses;
}

TEST(Demo, ItsCurlLinesDoWhatItSays) {
  const Demo demo(0);
  ASSERT_TRUE(demo.becomes_ready()) << demo.err();
  const std::vector<std::string> lines = demo.curl_lines();
  ASSERT_EQ(lines.size(), 9);
  EXPECT_THAT(statuses_of(lines[0], 1), ElementsAre(200));
  EXPECT_THAT(statuses_of(lines[1], 1), ElementsAre(429));
  EXPECT_THAT(statuses_of(lines[2], 6), ElementsAre(200, 200, 200, 200, 200, 200));
  EXPECT_THAT(statuses_of(lines[3], 6), ElementsAre(401, 401, 401, 401, 401, 429));
  ChildProcess banned({"sh", "-c", lines[2]}, {"no_proxy=127.0.0.1"});
  banned.wait();
  EXPECT_THAT(banned.out(), testing::ContainsRegex("Retry-After: 1[78][0-9][0-9]"));
  EXPECT_THAT(statuses_of(lines[4], 4), ElementsAre(200, 200, 200, 429));
  EXPECT_THAT(statuses_of(lines[5], 2), ElementsAre(200, 409));
  EXPECT_THAT(statuses_of(lines[6], 1), UnorderedElementsAre(200, 423));
  EXPECT_THAT(statuses_of(lines[7], 1), ElementsAre(401));
  EXPECT_THAT(statuses_of(lines[8], 2), ElementsAre(200, 200));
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
