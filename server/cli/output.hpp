#pragma once

#include <utility>

#include <fmt/format.h>

#include "text/printable.hpp"

namespace sluice::cli {

/// Prints one line, whatever control characters the arguments hold.
template <class... Arguments>
void print_line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  fmt::print("{}\n", detail::printable(fmt::format(format, std::forward<Arguments>(arguments)...)));
}

}  // namespace sluice::cli
