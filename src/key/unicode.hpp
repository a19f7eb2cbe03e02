#pragma once

#include <cstdint>
#include <string_view>

#include <utf8proc.h>

namespace sluice::detail {

/// Removes and returns the first character of UTF-8 text that is not empty. A byte that starts no
/// character gives -1.
inline std::int32_t take_code_point(std::string_view& text) {
  std::int32_t c = static_cast<unsigned char>(text.front());
  utf8proc_ssize_t size = 1;
  if (c >= 0x80) {
    size = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                            static_cast<utf8proc_ssize_t>(text.size()), &c);
  }
  text.remove_prefix(size > 0 ? static_cast<std::size_t>(size) : 1);
  return c;
}

}  // namespace sluice::detail
