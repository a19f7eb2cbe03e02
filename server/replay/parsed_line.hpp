#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <sluice/rehearsal.hpp>

#include "replay/report.hpp"

namespace sluice::replay {

/// What the parsers make of a line. It borrows from the line and from them.
struct ParsedLine {
  /// Set if it cannot be read; the rest then means nothing.
  std::optional<Flaw> flaw{};
  /// Set if it is a decision log's count of the lines that it dropped, and no request.
  std::optional<std::uint64_t> dropped{};
  /// Without its `fields`.
  LoggedRequest request{};
  std::vector<Field> fields{};
};

/// Logs write "-" for what is absent.
constexpr std::string_view unless_dash(std::string_view value) {
  return value == "-" ? std::string_view() : value;
}

/// Sets the method and the target from such as "GET /a HTTP/1.1". False if it is no request.
[[nodiscard]] bool read_request_line(std::string_view line, LoggedRequest& request);

}  // namespace sluice::replay
