#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "http/head.hpp"

namespace sluice::server {

inline constexpr std::size_t max_head_size = 64 * 1024;

/// Finds the end of a head as its bytes arrive, looking at each once. It refuses the line forms
/// that parsers disagree on: a bare line feed, and a folded header.
class HeadScanner {
 public:
  /// `input` begins where it did at the last call. Gives the head once it is whole, with its blank
  /// line, and is then ready for the next; until then, or after an error, gives nothing.
  [[nodiscard]] std::string_view scan(std::string_view input);
  [[nodiscard]] const ProtocolError* error() const { return error_; }
  /// The head's first line without its ending, if `scan` has passed it and awaits more.
  [[nodiscard]] std::optional<std::string_view> first_line(std::string_view input) const;

 private:
  std::size_t scanned_ = 0;
  std::size_t line_start_ = 0;
  std::size_t second_line_start_ = 0;
  const ProtocolError* error_ = nullptr;
};

}  // namespace sluice::server
