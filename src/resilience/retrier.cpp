#include "resilience/retrier.hpp"

#include <charconv>
#include <chrono>
#include <cmath>
#include <ctime>
#include <iomanip>
#include <locale>
#include <sstream>
#include <string>

#include "kernel/reading.hpp"
#include "text/ascii.hpp"

namespace sluice::detail {
namespace {

using namespace std::chrono_literals;
using std::chrono::seconds;

constexpr std::int64_t one_retry = 1'000'000;
constexpr seconds longest_retry_after = std::chrono::days(365);

/// In any of the three forms that RFC 9110 has recipients accept.
std::optional<seconds> parse_http_date(std::string_view text) {
  for (const char* form :
       {"%a, %d %b %Y %H:%M:%S GMT", "%a, %d-%b-%y %H:%M:%S GMT", "%a %b %e %H:%M:%S %Y"}) {
    // The mark shows that the whole form was read: running out of text is no error to `get_time`.
    std::istringstream stream(std::string(text) + '\0');
    stream.imbue(std::locale::classic());
    std::tm date{};
    if (stream >> std::get_time(&date, form) && stream.get() == '\0') return seconds(timegm(&date));
  }
  return std::nullopt;
}

}  // namespace

Retrier::Retrier(const Retry& settings, std::uint64_t seed)
    : settings_(settings),
      cap_(to_micros(settings.max_backoff.value_or(std::max<Duration>(2s, settings.backoff)))),
      earning_(static_cast<std::int64_t>(std::ceil(settings.budget * one_retry))),
      most_saved_(settings.budget_burst * one_retry),
      saved_(most_saved_),
      jitter_(seed) {}

bool Retrier::spend() {
  std::int64_t saved = saved_;
  while (saved >= one_retry) {
    if (saved_.compare_exchange_weak(saved, saved - one_retry)) return true;
  }
  return false;
}

std::optional<Micros> Retrier::wait(std::int64_t attempts, Micros retry_after) {
  if (attempts >= settings_.attempts || retry_after > cap_) return std::nullopt;
  const double grown = static_cast<double>(to_micros(settings_.backoff)) *
                       std::pow(settings_.factor, static_cast<double>(attempts - 1));
  const double backoff = std::min(grown, static_cast<double>(cap_));
  const auto jittered = static_cast<Micros>(backoff * (1 - settings_.jitter * jitter_.next()));
  return std::max({jittered, retry_after, Micros{1}});
}

std::optional<Duration> parse_retry_after(std::string_view value, Duration wall) {
  value = trim_blanks(value);
  if (value.empty()) return std::nullopt;
  if (std::ranges::all_of(value, is_digit)) {
    seconds::rep count = longest_retry_after.count();
    std::from_chars(value.begin(), value.end(), count);
    return std::min(seconds(count), longest_retry_after);
  }
  const std::optional<seconds> date = parse_http_date(value);
  if (!date) return std::nullopt;
  const auto today = std::chrono::floor<seconds>(wall);
  return std::max(std::clamp(*date, today, today + longest_retry_after) - wall, Duration::zero());
}

}  // namespace sluice::detail
