#pragma once

#include <string>
#include <string_view>

#include "text/ascii.hpp"

namespace sluice::detail {

/// The value of a hexadecimal digit, or -1.
constexpr int hex_value(char c) {
  if (is_digit(c)) return c - '0';
  return to_lower(c) >= 'a' && to_lower(c) <= 'f' ? to_lower(c) - 'a' + 10 : -1;
}

/// What `+` means: itself in a path, and a space in a query or form.
enum class Plus { literal, space };

/// Appends `text`, decoded, to a string or buffer. A `%` without two hexadecimal digits is kept,
/// and makes the result false.
template <class Out>
bool append_percent_decoded(Out& out, std::string_view text, Plus plus) {
  bool well_formed = true;
  for (std::size_t i = 0; i < text.size(); ++i) {
    char c = text[i];
    if (c == '+' && plus == Plus::space) {
      c = ' ';
    } else if (c == '%') {
      if (i + 2 < text.size() && hex_value(text[i + 1]) >= 0 && hex_value(text[i + 2]) >= 0) {
        c = static_cast<char>(hex_value(text[i + 1]) * 16 + hex_value(text[i + 2]));
        i += 2;
      } else {
        well_formed = false;
      }
    }
    out.push_back(c);
  }
  return well_formed;
}

}  // namespace sluice::detail
