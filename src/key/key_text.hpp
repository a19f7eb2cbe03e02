#pragma once

#include <cstdint>
#include <string_view>

#include "key/field_reading.hpp"
#include "text/sha256.hpp"

// How a value is written in a key. A value's own `:`, `=`, `#` and `<` are always escaped, so that
// they can mark separators, fallbacks, digests and placeholders. This text is stored in Redis.
namespace sluice::detail {

enum class ValueForm : std::uint8_t {
  exact,
  /// Trimmed, in NFKC, and without case.
  folded,
  /// A phone number; folded if it is not one.
  phone,
  /// Always a digest, as the value may be a credential.
  secret,
};

/// One machine word, so that it is built and passed in a register.
struct alignas(4) ValueStyle {
  ValueForm form = ValueForm::exact;
  /// Whether an exact value is appended as it is, for another system's key.
  bool is_raw = false;
  /// The calling code of a phone number written without one, or zero.
  std::int16_t phone_country = 0;
};

/// Appends `value`, which came from `source`. A blank one is missing, and appends nothing.
[[nodiscard]] FieldReading append_value(KeyBuffer& out, std::string_view value, ValueStyle style,
                                        std::string_view source);

/// What `append_value` does for an exact or a folded value that is short, in ASCII, and has nothing
/// to trim. False, and nothing is appended, for any other.
[[nodiscard]] bool append_usual_value(KeyBuffer& out, std::string_view value, bool folds);

/// Appends any text exactly: escaped, or if it is long as a digest.
void append_segment(KeyBuffer& out, std::string_view value);

/// Appends `#` and the first 128 bits in hexadecimal.
void append_digest(KeyBuffer& out, const Digest& digest);

}  // namespace sluice::detail
