#pragma once

#include <string_view>

#include "key/field_reading.hpp"

namespace sluice::detail {

enum class PhoneShape {
  number,
  /// Too few digits for a phone number, or not UTF-8.
  other_text,
  /// Too many digits, or digits that other text divides: an application may pick any of them.
  unclear,
};

/// If `text` holds one phone number, appends `+` and its digits. `country` is the calling code of
/// a number written without one, or zero.
[[nodiscard]] PhoneShape append_phone(KeyBuffer& out, std::string_view text, int country);

/// Whether `code` has the length that its first digits give to a calling code.
[[nodiscard]] bool is_calling_code(int code);

}  // namespace sluice::detail
