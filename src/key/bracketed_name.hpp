#pragma once

#include <string_view>

namespace sluice::detail {

/// Express ends a name at the first "]=", even past another "=". Empty unless that makes it longer.
constexpr std::string_view name_until_bracket(std::string_view pair) {
  const std::size_t first = pair.find('=');
  for (std::size_t at = first; at != pair.npos; at = pair.find('=', at + 1)) {
    const std::string_view name = pair.substr(0, at);
    if (name.ends_with(']')) return at == first ? std::string_view() : name;
    // Older versions do not end it here.
    if (at != first && (name.ends_with("%5D") || name.ends_with("%5d"))) return name;
  }
  return {};
}

}  // namespace sluice::detail
