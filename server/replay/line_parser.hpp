#pragma once

#include <span>
#include <string>
#include <string_view>

#include "replay/json_line.hpp"
#include "replay/parsed_line.hpp"
#include "replay/text_line.hpp"

namespace sluice::replay {

/// Reads a line in whichever format it has.
class LineParser {
 public:
  /// `headers` are those to keep, in small letters.
  explicit LineParser(std::span<const std::string> headers) : text_(headers), json_(headers) {}

  /// `LineReader::padding` bytes after `line` must be readable. The result lasts until the next
  /// call, if the line does.
  const ParsedLine& parse(std::string_view line);

 private:
  void parse_bare(std::string_view line);
  void reset();

  TextLineParser text_;
  JsonLineParser json_;
  std::string unwrapped_;
  ParsedLine parsed_;
};

}  // namespace sluice::replay
