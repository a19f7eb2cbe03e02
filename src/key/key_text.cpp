#include "key/key_text.hpp"

#include <array>
#include <cstring>

#include "key/phone.hpp"
#include "key/unicode.hpp"
#include "text/ascii.hpp"

namespace sluice::detail {
namespace {

constexpr std::size_t max_readable = 64;
constexpr std::size_t max_raw = 512;

/// What a key shows for one byte: itself, or an escape.
struct Shown {
  std::array<char, 4> text;
  std::uint32_t size;
};
using ByteTable = std::array<Shown, 256>;

constexpr char* write_hex(char* out, unsigned char byte, const char* digits) {
  *out++ = digits[byte >> 4];
  *out++ = digits[byte & 15];
  return out;
}

constexpr ByteTable shown_bytes(bool lower) {
  ByteTable table{};
  for (std::size_t byte = 0; byte < table.size(); ++byte) {
    const auto c = static_cast<char>(byte);
    if (is_letter(c) || is_digit(c) || std::string_view("-._+@/").find(c) < 6) {
      table[byte] = {{lower ? to_lower(c) : c}, 1};
    } else {
      table[byte] = {{'%'}, 3};
      write_hex(&table[byte].text[1], static_cast<unsigned char>(byte), "0123456789ABCDEF");
    }
  }
  return table;
}

constexpr ByteTable as_written = shown_bytes(false);
constexpr ByteTable in_lower_case = shown_bytes(true);

void append_shown(KeyBuffer& out, std::string_view value, const ByteTable& table) {
  const std::size_t start = out.size();
  out.reserve(start + 3 * value.size() + 1);
  char* next = out.data() + start;
#pragma GCC unroll 4
  for (const unsigned char c : value) {
    std::memcpy(next, &table[c].text, sizeof(Shown::text));
    next += table[c].size;
  }
  out.resize(static_cast<std::size_t>(next - out.data()));
}

void append_escaped(KeyBuffer& out, std::string_view value) {
  if (value.size() > max_readable) return append_digest(out, Sha256().add(value).finish());
  append_shown(out, value, as_written);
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
      if (style.is_raw && value.size() > max_raw)
        return FieldReading::refused(source, "gives a value of over 512 bytes");
      style.is_raw ? out.append(value) : append_escaped(out, value);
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
  const bool folds = style.form == ValueForm::folded;
  const bool is_plain = folds || (style.form == ValueForm::exact && !style.is_raw);
  if (is_plain && append_usual_value(out, value, folds)) return FieldReading::found(source);
  return append_unusual(out, value, style, source);
}

bool append_usual_value(KeyBuffer& out, std::string_view value, bool folds) {
  const auto is_visible = [](unsigned char c) { return c > ' ' && c < 0x7f; };
  if (value.empty() || value.size() > max_readable || !is_visible(value.front()) ||
      !is_visible(value.back()) || !is_ascii(value))
    return false;
  // In ASCII, folding is only a change of case.
  append_shown(out, value, folds ? in_lower_case : as_written);
  return true;
}

void append_segment(KeyBuffer& out, std::string_view value) { append_escaped(out, value); }

void append_digest(KeyBuffer& out, const Digest& digest) {
  std::array<char, 33> text{'#'};
  for (std::size_t i = 0; i < 16; ++i) write_hex(&text[1 + 2 * i], digest[i], "0123456789abcdef");
  out.append(text);
}

}  // namespace sluice::detail
