#pragma once

#include <string_view>

#include <sluice/http.hpp>

#include "text/ascii.hpp"

namespace sluice::server::tokens {

/// Visits each line of "Name: value\r\n" as a `Field`.
void each_header(std::string_view lines, const auto& visit) {
  while (!lines.empty()) {
    std::string_view line = detail::take_until(lines, '\n');
    const std::string_view name = detail::take_until(line, ':');
    visit(Field{name, detail::trim_blanks(detail::take_until(line, '\r'))});
  }
}

}  // namespace sluice::server::tokens
