#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "support/child_process.hpp"
#include "support/http_client.hpp"
#include "support/test_upstream.hpp"

namespace sluice::test {

using Json = nlohmann::json;

inline const std::string admin_token = "0123456789abcdef-admin";

struct Ran {
  int status = -1;
  std::string out;
  std::string err;

  [[nodiscard]] Json json() const { return Json::parse(out); }
};

/// A process of `sluice serve` with an admin port, before an upstream that refuses every login.
class Served {
 public:
  /// `rules` is the rest of the file, and `admin` more of its admin section.
  explicit Served(const std::string& rules, const std::string& admin = "",
                  std::vector<std::string> environment = {})
      : file_(files.write(
            "rules.yaml",
            fmt::format("listen: 127.0.0.1:{}\nupstream: {}\ntrusted_proxies: [127.0.0.1]\n"
                        "admin: {{listen: '127.0.0.1:{}', token: {{file: token}}{}}}\n{}",
                        port, upstream_.url(), admin_port, admin, rules))) {
    files.write("token", admin_token);
    process.emplace(std::vector<std::string>{SLUICE_COMMAND, "serve", file_, "--threads", "1"},
                    std::move(environment));
    if (!wait_until([&] {
          return process->err().find("listening on") != std::string::npos || process->wait({});
        }) ||
        !is_listening(admin_port))
      throw std::runtime_error("sluice serve did not start: " + process->err());
  }

  /// `line` is such as "POST /login?account=ann".
  [[nodiscard]] HttpMessage request(std::string_view line,
                                    std::string_view client = "203.0.113.5") const {
    return fetch(port, line, fmt::format("X-Forwarded-For: {}\r\n", client));
  }
  [[nodiscard]] HttpMessage api(std::string_view line, const Json& body = {},
                                std::string_view token = admin_token) const {
    return fetch(admin_port, line, fmt::format("Authorization: Bearer {}\r\n", token),
                 body.is_null() ? "" : body.dump());
  }
  /// Runs `sluice COMMAND RULES ARGUMENTS...`.
  Ran run(const std::string& command, std::vector<std::string> arguments = {}) const {
    return run_with(file_, command, std::move(arguments));
  }
  /// A copy of the rule file with other text for `old`, which the server does not watch.
  [[nodiscard]] std::string copy_of_rules(std::string_view old, std::string_view fresh) const {
    std::string text = read_file(file_);
    for (auto at = text.find(old); at != std::string::npos; at = text.find(old, at + fresh.size()))
      text.replace(at, old.size(), fresh);
    return files.write("copy.yaml", text);
  }
  static Ran run_with(const std::string& rules, const std::string& command,
                      std::vector<std::string> arguments = {}) {
    arguments.insert(arguments.begin(), {SLUICE_COMMAND, command, rules});
    ChildProcess child(std::move(arguments));
    const int status = child.wait().value_or(-1);
    return {status, child.out(), child.err()};
  }

  const TempDir files;
  const int port = free_port();
  const int admin_port = free_port();

 private:
  TestUpstream upstream_{[](const HttpMessage& request) {
    return reply_text(request.target().starts_with("/login") ? 401 : 200);
  }};
  std::string file_;

 public:
  std::optional<ChildProcess> process;
};

}  // namespace sluice::test
