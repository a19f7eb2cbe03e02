#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

#include <utf8proc.h>

#include "text/ascii.hpp"

namespace sluice::detail {

inline bool is_ascii(std::string_view text) {
  std::uint64_t all = 0;
  if (text.size() < sizeof all) {
    for (const unsigned char c : text) all |= c;
  } else {
    const char* const last = text.data() + text.size() - sizeof all;
    std::memcpy(&all, last, sizeof all);
    for (const char* next = text.data(); next < last; next += sizeof all) {
      std::uint64_t word = 0;
      std::memcpy(&word, next, sizeof word);
      all |= word;
    }
  }
  return (all & 0x8080'8080'8080'8080) == 0;
}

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

/// Going through upper case merges what Java and Go merge, such as U+0131 with `i` and U+017F with
/// `s`.
inline std::int32_t without_case(std::int32_t c) {
  return c < 0x80 ? to_lower(static_cast<char>(c)) : utf8proc_tolower(utf8proc_toupper(c));
}

/// Without the spaces, controls and invisible characters of any script at either end.
[[nodiscard]] std::string_view trim_invisible(std::string_view text);

/// The longest decomposition has 18 characters.
using FoldedCharacter = std::array<std::int32_t, 32>;

/// Decomposes `c` without case or compatibility forms, and returns how many characters that gave.
std::size_t fold_character(std::int32_t c, FoldedCharacter& out);

/// Calls `visit` with each character of `text` as `fold_character` gives it, in linear time and
/// constant memory. False if `text` is not UTF-8.
template <class Visit>
bool for_each_folded(std::string_view text, Visit visit) {
  while (!text.empty()) {
    const std::int32_t c = take_code_point(text);
    if (c < 0) return false;
    if (c < 0x80) {
      visit(to_lower(static_cast<char>(c)));
      continue;
    }
    FoldedCharacter folded;
    const std::size_t size = fold_character(c, folded);
    for (std::size_t i = 0; i < size; ++i) visit(folded[i]);
  }
  return true;
}

/// Text in Unicode's NFKC_Casefold form. Ordering marks takes quadratic time, so it is kept short.
class ShortFolded {
 public:
  explicit ShortFolded(std::string_view text);

  /// Nothing if the text is not UTF-8, or decomposes into over 256 characters.
  [[nodiscard]] std::optional<std::string_view> text() const;

 private:
  std::array<std::int32_t, 257> buffer_;
  utf8proc_ssize_t size_ = -1;
};

}  // namespace sluice::detail
