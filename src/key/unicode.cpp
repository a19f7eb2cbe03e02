#include "key/unicode.hpp"

namespace sluice::detail {
namespace {

constexpr auto folding = static_cast<utf8proc_option_t>(
    UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);

bool is_invisible(std::int32_t c) {
  if (c < 0x80) return c >= 0 && (c <= ' ' || c == 0x7f);
  const utf8proc_property_t* property = utf8proc_get_property(c);
  return property->ignorable != 0 || property->category == UTF8PROC_CATEGORY_CC ||
         (property->category >= UTF8PROC_CATEGORY_ZS && property->category <= UTF8PROC_CATEGORY_ZP);
}

constexpr bool continues_character(char c) { return (c & 0xc0) == 0x80; }

}  // namespace

std::string_view trim_invisible(std::string_view text) {
  for (std::string_view rest = text; !rest.empty() && is_invisible(take_code_point(rest));) {
    text = rest;
  }
  while (!text.empty()) {
    std::size_t start = text.size() - 1;
    while (start > 0 && continues_character(text[start])) --start;
    std::string_view last = text.substr(start);
    if (!is_invisible(take_code_point(last)) || !last.empty()) break;
    text = text.substr(0, start);
  }
  return text;
}

std::size_t fold_character(std::int32_t c, FoldedCharacter& out) {
  int unused_boundary = 0;
  const utf8proc_ssize_t size =
      utf8proc_decompose_char(c, out.data(), std::ssize(out), folding, &unused_boundary);
  return static_cast<std::size_t>(std::clamp<utf8proc_ssize_t>(size, 0, std::ssize(out)));
}

ShortFolded::ShortFolded(std::string_view text) {
  // Encoding in place needs room for a final NUL.
  const utf8proc_ssize_t capacity = std::ssize(buffer_) - 1;
  const utf8proc_ssize_t length =
      utf8proc_decompose(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text),
                         buffer_.data(), capacity, folding);
  if (length >= 0 && length <= capacity) size_ = utf8proc_reencode(buffer_.data(), length, folding);
}

std::optional<std::string_view> ShortFolded::text() const {
  if (size_ < 0) return std::nullopt;
  return std::string_view(reinterpret_cast<const char*>(buffer_.data()),
                          static_cast<std::size_t>(size_));
}

}  // namespace sluice::detail
