#include "resilience/smooth_pace.hpp"

#include <algorithm>
#include <cmath>

namespace sluice::detail {
namespace {

constexpr double second = 1e6;
/// Stands for any higher rate, infinity included.
constexpr double highest_rate = 1e15;
/// A debt stops growing at a century.
constexpr Micros longest_debt = Micros{100} * 365 * 86400 * 1'000'000;

}  // namespace

SmoothPace::SmoothPace(double rate, Micros warm_up, double cold_factor, Micros now)
    : warm_up_(static_cast<double>(warm_up)), cold_factor_(cold_factor), next_free_(now) {
  shape(rate);
  if (warm_up > 0) saved_ = most_saved_;
}

void SmoothPace::shape(double rate) {
  rate = std::min(rate, highest_rate);
  interval_ = second / rate;
  most_saved_ = rate;
  if (warm_up_ == 0) return;
  const double cold_interval = interval_ * cold_factor_;
  threshold_ = warm_up_ / (2 * interval_);
  most_saved_ = threshold_ + 2 * warm_up_ / (interval_ + cold_interval);
  slope_ = (cold_interval - interval_) / (most_saved_ - threshold_);
}

void SmoothPace::set_rate(double rate, Micros now) {
  save_idle_time(now);
  const double most_before = most_saved_;
  shape(rate);
  saved_ = saved_ * most_saved_ / most_before;
}

void SmoothPace::save_idle_time(Micros now) {
  if (now <= next_free_) return;
  const double time_to_save_one = warm_up_ == 0 ? interval_ : warm_up_ / most_saved_;
  saved_ = std::min(most_saved_, saved_ + static_cast<double>(now - next_free_) / time_to_save_one);
  next_free_ = now;
}

Micros SmoothPace::take(double permits, Micros now) {
  save_idle_time(now);
  const Micros turn = next_free_;
  const double from_saved = std::min(permits, saved_);
  const double price =
      fraction_ + take_saved(from_saved) + rounded((permits - from_saved) * interval_);
  double whole = 0;
  fraction_ = std::modf(std::min(price, static_cast<double>(longest_debt)), &whole);
  next_free_ = std::min(turn + static_cast<Micros>(whole), now + longest_debt);
  return turn;
}

double SmoothPace::take_saved(double permits) {
  const double coldness = std::max(0.0, saved_ - threshold_);
  saved_ -= permits;
  if (warm_up_ == 0) return 0;
  const double cold = std::min(coldness, permits);
  const double first = interval_ + coldness * slope_;
  const double last = interval_ + (coldness - cold) * slope_;
  return rounded(cold * (first + last) / 2) + rounded((permits - cold) * interval_);
}

double SmoothPace::rounded(double time) const {
  // Guava drops every fraction of a microsecond. That is harmless at low rates, but would let
  // 600,000 a second run at a million.
  return interval_ >= 1000 ? std::trunc(time) : time;
}

}  // namespace sluice::detail
