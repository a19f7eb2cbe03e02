#include "key/phone.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "key/unicode.hpp"

namespace sluice::detail {
namespace {

constexpr std::size_t min_digits = 7;
constexpr std::size_t max_digits = 15;  // E.164

/// Of the calling code that two or more digits start with.
std::size_t calling_code_size(std::string_view digits) {
  if (digits[0] == '1' || digits[0] == '7') return 1;
  // By first digit, the second digits that end a code.
  constexpr std::array<std::string_view, 10> second{
      "", "", "07", "0123469", "013456789", "12345678", "0123456", "", "1246", "0123458"};
  const std::string_view ends = second[static_cast<std::size_t>(digits[0] - '0')];
  return ends.find(digits[1]) != ends.npos ? 2 : 3;
}

/// The most digits of a mobile or fixed number after this calling code and any zeros, for large
/// numbering plans that seldom change.
std::optional<std::size_t> longest_number(std::string_view code) {
  constexpr std::size_t shortest = 8;
  constexpr auto codes_by_length = std::to_array<std::string_view>({
      "45 47 65 852 853 965 968 973 974",
      "27 32 33 34 40 41 46 48 51 56 61 66 94 212 254 351 380 420 886 966 971",
      "1 7 20 30 44 52 57 60 63 64 81 82 84 90 91 92 98 234 353 880",
      "31 39 55 86",
  });
  for (std::size_t row = 0; row < codes_by_length.size(); ++row) {
    for (std::string_view codes = codes_by_length[row]; !codes.empty();) {
      if (take_until(codes, ' ') == code) return shortest + row;
    }
  }
  return std::nullopt;
}

/// Zone 7 dials 8 where most countries dial 0, and Mexico used to put 1 before a mobile number.
std::string_view without_trunk_digit(std::string_view digits, std::string_view code) {
  const bool has_one =
      (code == "7" && digits.starts_with('8')) || (code == "52" && digits.starts_with('1'));
  return digits.substr(has_one && digits.size() == 11 ? 1 : 0);
}

std::string_view without_zeros(std::string_view digits) {
  while (digits.starts_with('0')) digits.remove_prefix(1);
  return digits;
}

/// The value of a decimal digit of any script, or -1.
int digit_value(std::int32_t c) {
  if (c < 0x80) return is_digit(static_cast<char>(c)) ? c - '0' : -1;
  // Unicode keeps digits in runs of ten, from zero.
  int run = 0;
  while (utf8proc_category(c - run) == UTF8PROC_CATEGORY_ND) ++run;
  return run == 0 ? -1 : (run - 1) % 10;
}

bool groups_digits(std::int32_t c) {
  constexpr std::int32_t minus_sign = 0x2212;
  return c == ' ' || c == '.' || c == '(' || c == ')' || c == '/' || c == minus_sign ||
         utf8proc_category(c) == UTF8PROC_CATEGORY_PD;
}

/// The digits in a text, gathered a character at a time.
struct Dialled {
  /// Without leading zeros, and cut short when far too long.
  std::array<char, 32> digits{};
  std::size_t size = 0;
  std::size_t zeros = 0;
  bool plus = false;
  bool ended = false;
  bool divided = false;

  void add(std::int32_t c) {
    const int value = digit_value(c);
    if (value < 0) {
      if (size == 0) plus = plus || c == '+';
      ended = ended || (size != 0 && !groups_digits(c));
    } else if (value == 0 && size == 0) {
      ++zeros;
    } else {
      divided = divided || ended;
      if (size < digits.size()) digits[size++] = static_cast<char>('0' + value);
    }
  }
};

/// Removes the home code as often as it occurs. A national number may start with the digits of its
/// own code, and only this reads it the same with and without the code.
std::string_view national_part(std::string_view digits, std::string_view home) {
  while (digits.starts_with(home) &&
         without_zeros(digits.substr(home.size())).size() >= min_digits) {
    digits = without_zeros(digits.substr(home.size()));
  }
  return digits;
}

}  // namespace

PhoneShape append_phone(KeyBuffer& out, std::string_view text, int country) {
  Dialled dialled;
  if (!for_each_folded(text, [&](std::int32_t c) { dialled.add(c); }) ||
      dialled.size < min_digits) {
    return PhoneShape::other_text;
  }
  if (dialled.divided || dialled.size == dialled.digits.size()) return PhoneShape::unclear;

  std::string_view digits(dialled.digits.data(), dialled.size);
  bool international = dialled.plus || dialled.zeros == 2 || country == 0;
  if (country == 1 && dialled.zeros == 1 && digits.starts_with("11")) {  // 011
    digits = without_zeros(digits.substr(2));
    international = true;
    if (digits.size() < min_digits) return PhoneShape::unclear;
  }

  const fmt::format_int home_text(country);
  std::string_view code(home_text.data(), home_text.size());
  if (international && !digits.starts_with(code)) {
    code = digits.substr(0, calling_code_size(digits));
    digits = without_zeros(digits.substr(code.size()));
  } else {
    digits = national_part(digits, code);
  }
  digits = without_trunk_digit(digits, code);
  // A network may ignore further digits, each of which would give a fresh quota.
  if (digits.size() > longest_number(code).value_or(max_digits - code.size()))
    return PhoneShape::unclear;
  out.push_back('+');
  out.append(code);
  out.append(digits);
  return PhoneShape::number;
}

bool is_calling_code(int code) {
  const std::string digits = std::to_string(code);
  return code > 0 && calling_code_size(digits + "0") == digits.size();
}

}  // namespace sluice::detail
