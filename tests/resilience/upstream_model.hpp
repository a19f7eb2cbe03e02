#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <numeric>
#include <queue>
#include <random>
#include <vector>

#include "resilience/adaptive_limit.hpp"

// A simulated upstream behind an `AdaptiveLimit`: so many workers, and a queue before them.
namespace sluice::test {

using detail::Micros;

/// How long calls take, given a mean of 1.
enum class Work {
  constant,
  /// From 0.5 to 1.5.
  uniform,
  exponential,
  /// With a sigma of 1.
  lognormal,
  /// One call in ten takes fifty times as long as the others.
  mixed,
};

/// A stretch of steady conditions. Times are in units of the usual mean latency.
struct Spell {
  double length = 0;
  /// Calls that arrive in a unit of time, at random.
  double arrivals = 0;
  /// The mean latency without a queue.
  double latency = 1;
  /// The share of calls that fail.
  double failing = 0;
};

/// Of the calls that arrived in a spell.
struct Served {
  double offered = 0;
  double admitted = 0;
  /// The work that was admitted, over what the workers could do.
  double utilisation = 0;
  double p99 = 0;
  /// What that would be with no queue.
  double unloaded_p99 = 0;

  [[nodiscard]] double refused_share() const { return 1 - admitted / offered; }
};

class UpstreamModel {
 public:
  UpstreamModel(int workers, Work work, std::uint64_t seed, std::int64_t min = 1,
                std::int64_t max = 10'000)
      : limit_(min, max), workers_(workers), work_(work), random_(seed) {
    for (int i = 0; i < workers; ++i) free_at_.push(0);
  }

  [[nodiscard]] std::int64_t limit() const { return limit_.limit(); }

  Served run(const Spell& spell) {
    const double end = now_ + spell.length;
    std::vector<double> latencies;
    std::vector<double> unloaded;
    double offered = 0;
    while ((now_ += exponential() / spell.arrivals) < end) {
      finish_calls();
      offered += 1;
      if (std::ssize(in_flight_) >= limit_.limit()) {
        // All that arrive before the next call ends are refused alike.
        const double blocked = std::min(in_flight_.top().ends, end) - now_;
        offered += blocked * spell.arrivals;
        now_ += blocked;
        continue;
      }
      unloaded.push_back(spell.latency * draw_work());
      latencies.push_back(admit(unloaded.back(), uniform() < spell.failing));
    }
    now_ = end;
    const double done = std::accumulate(unloaded.begin(), unloaded.end(), 0.0);
    return {offered, static_cast<double>(latencies.size()), done / (workers_ * spell.length),
            p99(latencies), p99(unloaded)};
  }

 private:
  struct Call {
    double ends;
    double latency;
    std::int64_t in_flight;
    bool fails;

    bool operator>(const Call& other) const { return ends > other.ends; }
  };

  template <class Item>
  using Earliest = std::priority_queue<Item, std::vector<Item>, std::greater<>>;

  static Micros micros(double time) { return std::llround(time * 10'000); }

  static double p99(std::vector<double>& values) {
    if (values.empty()) return 0;
    const auto place = values.begin() + std::ssize(values) * 99 / 100;
    std::nth_element(values.begin(), place, values.end());
    return *place;
  }

  double admit(double work, bool fails) {
    const double ends = std::max(now_, free_at_.top()) + work;
    free_at_.pop();
    free_at_.push(ends);
    in_flight_.push({ends, ends - now_, std::ssize(in_flight_) + 1, fails});
    return ends - now_;
  }

  void finish_calls() {
    for (; !in_flight_.empty() && in_flight_.top().ends <= now_; in_flight_.pop()) {
      const Call& call = in_flight_.top();
      limit_.record(micros(call.ends), micros(call.latency), call.in_flight, call.fails);
    }
  }

  // The standard's distributions differ between libraries.
  double uniform() { return std::ldexp(static_cast<double>(random_() >> 11) + 0.5, -53); }
  double exponential() { return -std::log(uniform()); }

  double draw_work() {
    if (work_ == Work::constant) return 1;
    if (work_ == Work::uniform) return 0.5 + uniform();
    if (work_ == Work::exponential) return exponential();
    if (work_ == Work::mixed) return (uniform() < 0.1 ? 50 : 1) / 5.9;
    const double radius = std::sqrt(2 * exponential());
    return std::exp(radius * std::cos(2 * M_PI * uniform()) - 0.5);
  }

  detail::AdaptiveLimit limit_;
  int workers_;
  Work work_;
  std::mt19937_64 random_;
  double now_ = 0;
  Earliest<double> free_at_;
  Earliest<Call> in_flight_;
};

}  // namespace sluice::test
