#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "replay/parsed_line.hpp"
#include "replay/timestamp.hpp"

namespace sluice::replay {

/// Reads the common and combined formats, with anything before the client or after the last field.
class TextLineParser {
 public:
  /// `headers` are those to keep, in small letters.
  explicit TextLineParser(std::span<const std::string> headers);

  /// Adds to an empty `parsed`, and returns why it could not.
  [[nodiscard]] std::optional<Flaw> parse(std::string_view line, ParsedLine& parsed);

 private:
  enum Part { referer, user_agent, forwarded_for, request_line, user, part_count };

  bool read_client(std::string_view prefix, ParsedLine& parsed);
  void read_headers(std::string_view rest, ParsedLine& parsed);
  std::string_view unescaped(std::string_view text, Part part);

  std::array<bool, forwarded_for + 1> is_wanted_{};
  std::array<std::string, part_count> scratch_;
  std::string spaced_;
  TimestampReader times_;
};

}  // namespace sluice::replay
