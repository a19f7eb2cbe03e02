#include "rules/edit/encoding.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include <boost/locale/encoding_utf.hpp>

namespace sluice::detail::edit {
namespace {

using boost::locale::conv::utf_to_utf;

/// Between the file's order of bytes and the machine's.
std::string reordered(std::string bytes, std::size_t width, bool is_big_endian) {
  if (is_big_endian == (std::endian::native == std::endian::big)) return bytes;
  for (std::size_t i = 0; i + width <= bytes.size(); i += width)
    std::reverse(bytes.data() + i, bytes.data() + i + width);
  return bytes;
}

template <class Unit>
std::string from_units(const std::string& bytes) {
  std::basic_string<Unit> units(bytes.size() / sizeof(Unit), Unit());
  std::memcpy(units.data(), bytes.data(), units.size() * sizeof(Unit));
  return utf_to_utf<char>(units);
}

template <class Unit>
std::string to_units(std::string_view utf8) {
  const std::basic_string<Unit> units = utf_to_utf<Unit>(utf8.data(), utf8.data() + utf8.size());
  return {reinterpret_cast<const char*>(units.data()), units.size() * sizeof(Unit)};
}

}  // namespace

Encoding::Encoding(std::string_view bytes) {
  for (const std::size_t width : {4, 2}) {
    for (const bool is_big_endian : {false, true}) {
      std::string first(bytes.substr(0, width));
      if (!is_big_endian) std::ranges::reverse(first);
      const bool is_mark = first == std::string(width - 2, '\0') + "\xFE\xFF";
      if (!is_mark && first.find_first_not_of('\0') != width - 1) continue;
      width_ = width;
      is_big_endian_ = is_big_endian;
      if (is_mark) mark_ = bytes.substr(0, width);
      return;
    }
  }
  if (bytes.starts_with("\uFEFF")) mark_ = "\uFEFF";
}

std::string Encoding::decode(std::string_view bytes) const {
  std::string text = reordered(std::string(bytes.substr(mark_.size())), width_, is_big_endian_);
  if (width_ == 1) return text;
  return width_ == 2 ? from_units<char16_t>(text) : from_units<char32_t>(text);
}

std::string Encoding::encode(std::string_view utf8) const {
  if (width_ == 1) return mark_ + std::string(utf8);
  return mark_ + reordered(width_ == 2 ? to_units<char16_t>(utf8) : to_units<char32_t>(utf8),
                           width_, is_big_endian_);
}

}  // namespace sluice::detail::edit
