#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "replay/replay.hpp"
#include "replay/wording.hpp"
#include "rules/rule_file.hpp"
#include "support/temp_dir.hpp"

namespace sluice::test {

using replay::Flaw;
using replay::Report;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// 2026-03-01 00:00:00 UTC.
inline constexpr std::chrono::seconds log_start{1'772'323'200};

struct Line {
  /// After `log_start`.
  int second = 0;
  std::string ip = "203.0.113.5";
  std::string request = "GET /";
  int status = 200;
  std::string user = "-";
  /// What follows the size.
  std::string tail{};
};

inline std::string text_of(const Line& line) {
  const auto time = log_start + std::chrono::seconds(line.second);
  return fmt::format("{} - {} [{}] \"{} HTTP/1.1\" {} 5{}\n", line.ip, line.user,
                     replay::date_text(time, "%d/%b/%Y:%T +0000"), line.request, line.status,
                     line.tail);
}

inline std::string times(int count, const Line& line) {
  std::string text;
  for (int i = 0; i < count; ++i) text += text_of(line);
  return text;
}

/// A rule file with one policy, `p`, that has these fields.
inline std::string policy(std::string_view fields, std::string_view match = "/**") {
  return fmt::format("policies:\n  p: {{ match: \"{}\", {} }}\n", match, fields);
}

/// Each as "SUBJECT, REQUESTS: TEXT".
inline std::vector<std::string> gaps_of(const Report& report) {
  std::vector<std::string> texts;
  texts.reserve(report.gaps.size());
  for (const Gap& gap : report.gaps)
    texts.push_back(fmt::format("{}, {}: {}", subject_of(gap, report), gap.requests, gap.text));
  return texts;
}

class Replay : public testing::Test {
 protected:
  /// Each log is written to a file: "0.log", "1.log" and so on.
  Report run(const std::string& rules, const std::vector<std::string>& logs) {
    options.logs.clear();
    for (const std::string& log : logs)
      options.logs.push_back(directory.write(fmt::format("{}.log", options.logs.size()), log));
    return run_files(rules);
  }

  Report run(const std::string& rules, const std::string& log) {
    return run(rules, std::vector{log});
  }

  Report run_files(const std::string& rules) {
    return replay::replay(
        detail::read_rules_for(detail::Purpose::rehearsal, directory.write("rules.yaml", rules)),
        options);
  }

  TempDir directory;
  replay::ReplayOptions options;
  const std::string two_a_minute = policy("limits: [{ key: ip, count: 2, per: 1m }]");
};

}  // namespace sluice::test
