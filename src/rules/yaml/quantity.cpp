#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <span>

#include <fmt/format.h>

#include "rules/yaml/hints.hpp"
#include "rules/yaml/value.hpp"
#include "text/ascii.hpp"

// Numbers, durations and sizes.
namespace sluice::detail::yaml {
namespace {

using Wide = __int128_t;
/// Where numbers stop growing: past any field's range, yet safe to multiply by any unit.
constexpr Wide too_large = Wide{1} << 70;

struct Unit {
  std::string_view name;
  std::int64_t size;
};

constexpr std::int64_t second = 1'000'000'000;
constexpr auto time_units = std::to_array<Unit>({{"ms", second / 1000},
                                                 {"s", second},
                                                 {"m", 60 * second},
                                                 {"h", 3600 * second},
                                                 {"d", 86400 * second}});
constexpr auto size_units = std::to_array<Unit>({{"", 1},
                                                 {"B", 1},
                                                 {"kB", 1000},
                                                 {"KB", 1000},
                                                 {"MB", 1'000'000},
                                                 {"GB", 1'000'000'000},
                                                 {"KiB", 1 << 10},
                                                 {"MiB", 1 << 20},
                                                 {"GiB", 1 << 30}});

/// Removes leading digits, which underscores may group, and returns their value.
std::optional<Wide> take_digits(std::string_view& text) {
  if (text.empty() || !is_digit(text.front())) return std::nullopt;
  Wide number = 0;
  for (; !text.empty() && (is_digit(text.front()) || text.front() == '_'); text.remove_prefix(1)) {
    if (text.front() != '_') number = std::min(number * 10 + (text.front() - '0'), too_large);
  }
  return number;
}

/// Removes a leading amount such as "30s" or "1.5 MiB", and returns it in the smallest unit.
std::optional<Wide> take_amount(std::string_view& text, std::span<const Unit> units) {
  const std::optional<Wide> whole = take_digits(text);
  if (!whole) return std::nullopt;
  Wide fraction = 0;
  Wide scale = 1;
  if (text.starts_with('.')) {
    for (text.remove_prefix(1); !text.empty() && is_digit(text.front()); text.remove_prefix(1)) {
      if (scale > second) return std::nullopt;
      fraction = fraction * 10 + (text.front() - '0');
      scale *= 10;
    }
  }
  text = trim_blanks(text);
  const std::string_view name(text.begin(), std::ranges::find_if_not(text, is_letter));
  text = trim_blanks(text.substr(name.size()));
  const auto unit = std::ranges::find(units, name, &Unit::name);
  if (unit == units.end() || (unit->size == 1 && fraction != 0)) return std::nullopt;
  return std::min(*whole * unit->size + fraction * unit->size / scale, too_large);
}

[[noreturn]] void refuse(const Value& value, std::string_view problem) {
  value.fail(lookalike_problem(value.node().text).value_or(std::string(problem)));
}

}  // namespace

std::int64_t read_integer(const Value& value, std::int64_t least, std::int64_t most) {
  std::string_view text = value.text("a whole number");
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  const std::optional<Wide> magnitude = take_digits(text);
  if (!magnitude || !text.empty()) {
    refuse(value, "is not a whole number; write plain digits, such as 1000 or 1_000");
  }
  const Wide number = negative ? -*magnitude : *magnitude;
  if (number < least) value.fail("is negative; use a positive number");
  if (number > most) value.fail("is far too large; use a smaller number");
  return static_cast<std::int64_t>(number);
}

void read(const Value& value, Duration& out) {
  std::string_view text = value.text("a duration, such as 30s");
  if (std::ranges::all_of(text, [](char c) { return is_digit(c) || c == '.'; })) {
    value.fail(fmt::format("{0} has no unit; add ms, s, m, h or d, as in {0}s", text));
  }
  Wide total = 0;
  while (!text.empty()) {
    const std::optional<Wide> amount = take_amount(text, time_units);
    if (!amount)
      refuse(value, "is not a duration; write a number and one of ms, s, m, h or d, such as 30s");
    total += *amount;
  }
  if (total > Duration::max().count()) value.fail("is far too long; use a shorter duration");
  out = Duration(static_cast<Duration::rep>(total));
}

void read_size(const Value& value, std::size_t& out) {
  std::string_view text = value.text("a size, such as 1MiB");
  const std::optional<Wide> bytes = take_amount(text, size_units);
  if (!bytes || !text.empty()) {
    refuse(value,
           "is not a size; write a number and one of B, KiB, MiB, GiB, KB, MB or GB, such as 1MiB");
  }
  if (*bytes > SIZE_MAX) value.fail("is far too large; use a smaller size");
  out = static_cast<std::size_t>(*bytes);
}

void read(const Value& value, double& out) {
  const std::string& text = value.text("a number, such as 0.5");
  const bool percent = text.ends_with('%');
  const char* end = text.data() + text.size() - (percent ? 1 : 0);
  const auto [stop, error] = std::from_chars(text.data(), end, out);
  if (error != std::errc() || stop != end) {
    value.fail(lookalike_problem(text).value_or("is not a number; write one such as 0.5"));
  }
  if (percent) out /= 100;
}

}  // namespace sluice::detail::yaml
