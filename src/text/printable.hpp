#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace sluice::detail {

/// `text` with the bytes of its control characters as `\xNN`, so that it stays one line and cannot
/// steer a terminal.
inline std::string printable(std::string_view text) {
  const auto byte_at = [&](std::size_t i) -> unsigned {
    return i < text.size() ? static_cast<unsigned char>(text[i]) : 0;
  };
  const auto starts_c1_control = [&](std::size_t i) {
    return byte_at(i) == 0xC2 && byte_at(i + 1) >= 0x80 && byte_at(i + 1) <= 0x9F;
  };
  constexpr std::string_view digits = "0123456789ABCDEF";
  std::string shown;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const unsigned byte = byte_at(i);
    if (byte < ' ' || byte == 0x7F || starts_c1_control(i) || (i > 0 && starts_c1_control(i - 1))) {
      shown += {'\\', 'x', digits[byte / 16], digits[byte % 16]};
    } else {
      shown += text[i];
    }
  }
  return shown;
}

}  // namespace sluice::detail
