#include "replay/timestamp.hpp"

#include <charconv>
#include <chrono>
#include <cmath>

#include "text/ascii.hpp"

namespace sluice::replay {
namespace {

namespace chrono = std::chrono;

constexpr chrono::sys_days last_day = chrono::year(2200) / 1 / 1;

/// Takes the parts of a date in turn. Once one is not there, it has failed.
class DateText {
 public:
  explicit DateText(std::string_view text) : rest_(text) {}

  [[nodiscard]] bool is_complete() const { return !has_failed_ && rest_.empty(); }

  bool accept(char mark) {
    const bool is_there = rest_.starts_with(mark);
    rest_.remove_prefix(is_there);
    return is_there;
  }
  void expect(char mark) { has_failed_ |= !accept(mark); }

  int number(std::size_t digits, int most) {
    const std::string_view text = rest_.substr(0, digits);
    int value = 0;
    bool is_number = text.size() == digits;
    for (const char c : text) {
      is_number &= detail::is_digit(c);
      value = value * 10 + (c - '0');
    }
    rest_.remove_prefix(text.size());
    has_failed_ |= !is_number || value > most;
    return value;
  }

  int month_by_name() {
    constexpr std::string_view names = "janfebmaraprmayjunjulaugsepoctnovdec";
    for (std::size_t at = 0; at < names.size(); at += 3) {
      if (!detail::equals_ignoring_case(rest_.substr(0, 3), names.substr(at, 3))) continue;
      rest_.remove_prefix(3);
      return static_cast<int>(at / 3 + 1);
    }
    return 0;
  }

  std::optional<chrono::microseconds> fraction() {
    if (!accept('.') && !accept(',')) return std::nullopt;
    chrono::microseconds sum{};
    for (int unit = 100'000; next_is_digit(); unit /= 10)
      sum += chrono::microseconds(take_digit() * unit);
    return sum;
  }

  chrono::minutes zone() {
    accept(' ');
    for (const std::string_view name : {"Z", "UTC", "GMT"}) {
      if (detail::equals_ignoring_case(rest_, name)) rest_ = {};
    }
    if (rest_.empty()) return {};
    const bool is_west = accept('-');
    if (!is_west) expect('+');
    chrono::minutes offset = chrono::hours(number(2, 23));
    accept(':');
    if (!rest_.empty()) offset += chrono::minutes(number(2, 59));
    return is_west ? -offset : offset;
  }

 private:
  [[nodiscard]] bool next_is_digit() const {
    return !rest_.empty() && detail::is_digit(rest_.front());
  }
  int take_digit() {
    const int digit = rest_.front() - '0';
    rest_.remove_prefix(1);
    return digit;
  }

  std::string_view rest_;
  bool has_failed_ = false;
};

chrono::year_month_day common_date(DateText& text) {
  const int day = text.number(2, 31);
  text.expect('/');
  const int month = text.month_by_name();
  text.expect('/');
  const int year = text.number(4, 9999);
  text.expect(':');
  return chrono::year(year) / month / day;
}

chrono::year_month_day iso_date(DateText& text) {
  const int year = text.number(4, 9999);
  text.expect('-');
  const int month = text.number(2, 12);
  text.expect('-');
  const int day = text.number(2, 31);
  if (!text.accept(' ') && !text.accept('t')) text.expect('T');
  return chrono::year(year) / month / day;
}

std::optional<Timestamp> within_range(chrono::microseconds time, bool in_whole_seconds) {
  if (time.count() < 0 || time >= last_day.time_since_epoch()) return std::nullopt;
  return Timestamp{time, in_whole_seconds};
}

std::optional<Timestamp> parse_unix_time(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  std::optional<Timestamp> parsed = from_unix_time(number);
  if (parsed && text.find('.') != text.npos) parsed->in_whole_seconds = false;
  return parsed;
}

}  // namespace

std::optional<Timestamp> parse_timestamp(std::string_view whole) {
  if (whole.size() < 9) return std::nullopt;
  if (whole[2] != '/' && whole[4] != '-') return parse_unix_time(whole);
  DateText text(whole);
  const chrono::year_month_day date = whole[2] == '/' ? common_date(text) : iso_date(text);
  chrono::microseconds time = chrono::hours(text.number(2, 23));
  text.expect(':');
  time += chrono::minutes(text.number(2, 59));
  text.expect(':');
  time += chrono::seconds(text.number(2, 60));
  const std::optional<chrono::microseconds> fraction = text.fraction();
  time += fraction.value_or(chrono::microseconds()) - text.zone();
  if (!text.is_complete() || !date.ok()) return std::nullopt;
  return within_range(chrono::sys_days(date).time_since_epoch() + time, !fraction);
}

std::optional<Timestamp> from_unix_time(double number) {
  // Anything less is more likely a duration than a day before 1974.
  if (std::isnan(number) || number < 1e8 || number >= 1e19) return std::nullopt;
  const double micros_in_unit = number < 1e11   ? 1e6
                                : number < 1e14 ? 1e3
                                : number < 1e17 ? 1
                                                : 1e-3;
  return within_range(chrono::microseconds(std::llround(number * micros_in_unit)),
                      number < 1e11 && number == std::trunc(number));
}

}  // namespace sluice::replay
