#pragma once

#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "support/child_process.hpp"
#include "support/http_client.hpp"

namespace sluice::test {

inline constexpr const char* partner_secret = "0123456789abcdef0123456789abcdef";

/// A real application server, with the small application of this folder.
class Application {
 public:
  /// Each is started at its first use, and runs until the tests end.
  static const Application& tomcat() {
    static const Application running(&Application::tomcat_command);
    return running;
  }
  static const Application& express() {
    static const Application running(&Application::express_command);
    return running;
  }

  [[nodiscard]] int port() const { return port_; }

 private:
  using Command = std::vector<std::string>;

  explicit Application(Command (Application::*command)() const)
      : process_((this->*command)(), {std::string("PARTNER_SECRET=") + partner_secret}) {
    if (!wait_until([&] { return is_listening(port_); }) ||
        fetch(port_, "GET /users/1").status() != 200)
      throw std::runtime_error(process_.err());
  }

  [[nodiscard]] Command tomcat_command() const {
    namespace fs = std::filesystem;
    fs::copy(SLUICE_SOURCE_DIR "/tests/frameworks/tomcat", home_.path(),
             fs::copy_options::recursive);
    return {"java",
            "-XX:TieredStopAtLevel=1",
            "-Djava.io.tmpdir=" + home_.path().string(),
            "-Dcatalina.home=/usr/share/tomcat10",
            "-Dcatalina.base=" + home_.path().string(),
            "-Dhttp.port=" + std::to_string(port_),
            "-cp",
            "/usr/share/tomcat10/bin/bootstrap.jar:/usr/share/tomcat10/bin/tomcat-juli.jar",
            "org.apache.catalina.startup.Bootstrap"};
  }

  [[nodiscard]] Command express_command() const {
    return {"node", SLUICE_SOURCE_DIR "/tests/frameworks/express.mjs",
            SLUICE_SOURCE_DIR "/build/npm-frameworks", std::to_string(port_)};
  }

  TempDir home_;
  int port_ = free_port();
  ChildProcess process_;
};

}  // namespace sluice::test
