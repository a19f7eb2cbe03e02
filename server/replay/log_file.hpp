#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "replay/horizon.hpp"
#include "replay/line_parser.hpp"
#include "replay/line_reader.hpp"
#include "replay/report.hpp"

namespace sluice::replay {

/// One log, which is open only while its lines are wanted.
class LogFile {
 public:
  /// Finds when the log begins. "-" is standard input. Borrows `parser`. Throws `LogError`.
  LogFile(std::string path, LineParser& parser);

  /// The time that two lines in a row have reached, so that one wrong date moves nothing. Lines
  /// that are more than the horizon behind it are late.
  [[nodiscard]] Duration reached() const { return reached_; }
  /// Adds some more requests. False once the log has ended. Throws `LogError`.
  bool read_into(Horizon& horizon);

  /// As stored. Unset for a pipe.
  [[nodiscard]] std::optional<std::uint64_t> size() const { return size_; }
  [[nodiscard]] std::uint64_t bytes_read() const;
  [[nodiscard]] const FileReport& report() const { return report_; }

 private:
  void open();
  /// Null at the end.
  const LoggedRequest* next_request();
  void count(Lines& lines) const;
  void close();

  std::string path_;
  LineParser* parser_;
  std::optional<std::uint64_t> size_;
  std::optional<LineReader> reader_;
  std::uint64_t line_number_ = 0;
  Duration reached_{};
  Duration previous_{};
  FileReport report_;
};

}  // namespace sluice::replay
