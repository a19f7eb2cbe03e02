#include "key/key_text.hpp"

#include <array>

#include "key/phone.hpp"
#include "key/unicode.hpp"
#include "text/ascii.hpp"

namespace sluice::detail {
namespace {

constexpr std::size_t max_readable = 64;
constexpr std::size_t max_raw = 512;

/// For each byte, what a key shows for it, or zero if it must be escaped.
using ByteTable = std::array<char, 256>;

constexpr ByteTable plain_bytes(bool lower) {
  ByteTable table{};
  for (char c = ' '; c < '\x7f'; ++c) {
    if (is_letter(c) || is_digit(c) || std::string_view("-._+@/").find(c) < 6) {
      table[static_cast<std::size_t>(c)] = lower ? to_lower(c) : c;
    }
  }
  return table;
}

constexpr ByteTable as_written = plain_bytes(false);
constexpr ByteTable in_lower_case = plain_bytes(true);

/// The usual case in one pass: appends a short value that needs no escape, or else nothing.
bool append_plain(KeyBuffer& out, std::string_view value, const ByteTable& table) {
  if (value.empty() || value.size() > max_readable) return false;
  const std::size_t start = out.size();
  out.resize(start + value.size());
  char* next = out.data() + start;
  for (const unsigned char c : value) {
    if (table[c] == 0) {
      out.resize(start);
      return false;
    }
    *next++ = table[c];
  }
  return true;
}

char* write_hex(char* out, unsigned char byte, const char* digits) {
  *out++ = digits[byte >> 4];
  *out++ = digits[byte & 15];
  return out;
}

void append_escaped(KeyBuffer& out, std::string_view value) {
  if (value.size() > max_readable) return append_digest(out, Sha256().add(value).finish());
  const std::size_t start = out.size();
  out.resize(start + 3 * value.size());
  char* next = out.data() + start;
  for (const unsigned char c : value) {
    *next++ = as_written[c] != 0 ? as_written[c] : '%';
    if (as_written[c] == 0) next = write_hex(next, c, "0123456789ABCDEF");
  }
  out.resize(next - out.data());
}

/// Folding can make text 11 times longer, so a long value streams into its digest.
bool append_long_folded(KeyBuffer& out, std::string_view value) {
  Sha256 hash;
  std::array<utf8proc_uint8_t, 1024> chunk{};
  std::size_t size = 0;
  const auto flush = [&] {
    hash.add({reinterpret_cast<const char*>(chunk.data()), std::exchange(size, 0)});
  };
  const bool valid = for_each_folded(value, [&](std::int32_t c) {
    size += static_cast<std::size_t>(utf8proc_encode_char(c, &chunk[size]));
    if (size + 4 > chunk.size()) flush();
  });
  flush();
  if (valid) append_digest(out, hash.finish());
  return valid;
}

FieldReading append_folded(KeyBuffer& out, std::string_view value, std::string_view source) {
  const ShortFolded folded(value);
  if (folded.text()) {
    append_escaped(out, *folded.text());
  } else if (!append_long_folded(out, value)) {
    return FieldReading::refused(source, "gives it in another encoding than UTF-8");
  }
  return FieldReading::found(source);
}

FieldReading append_unusual(KeyBuffer& out, std::string_view value, ValueStyle style,
                            std::string_view source) {
  const std::string_view visible = trim_invisible(value);
  if (visible.empty()) return {};
  switch (style.form) {
    case ValueForm::exact:
      append_escaped(out, value);
      break;
    case ValueForm::secret:
      append_digest(out, Sha256().add(value).finish());
      break;
    case ValueForm::folded:
      return append_folded(out, visible, source);
    case ValueForm::phone:
      switch (append_phone(out, visible, style.phone_country)) {
        case PhoneShape::number:
          break;
        case PhoneShape::other_text:
          return append_folded(out, visible, source);
        case PhoneShape::unclear:
          return FieldReading::refused(source, "gives something other than one phone number");
      }
  }
  return FieldReading::found(source);
}

}  // namespace

FieldReading append_value(KeyBuffer& out, std::string_view value, ValueStyle style,
                          std::string_view source) {
  if (style.is_raw && style.form == ValueForm::exact && !trim_invisible(value).empty()) {
    if (value.size() > max_raw)
      return FieldReading::refused(source, "gives a value of over 512 bytes");
    out.append(value);
    return FieldReading::found(source);
  }
  if ((style.form == ValueForm::folded && append_plain(out, value, in_lower_case)) ||
      (style.form == ValueForm::exact && append_plain(out, value, as_written))) {
    return FieldReading::found(source);
  }
  return append_unusual(out, value, style, source);
}

void append_segment(KeyBuffer& out, std::string_view value) { append_escaped(out, value); }

void append_digest(KeyBuffer& out, const Digest& digest) {
  std::array<char, 33> text{'#'};
  for (std::size_t i = 0; i < 16; ++i) write_hex(&text[1 + 2 * i], digest[i], "0123456789abcdef");
  out.append(text);
}

}  // namespace sluice::detail
