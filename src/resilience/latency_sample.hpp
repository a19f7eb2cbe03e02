#pragma once

#include <algorithm>
#include <initializer_list>

namespace sluice::detail {

/// Running sums over some calls. The means need at least one.
class LatencySample {
 public:
  void add(double latency, double in_flight) {
    count_ += 1;
    latency_ += latency;
    squares_ += latency * latency;
    in_flight_ += in_flight;
  }

  void add(const LatencySample& other) {
    count_ += other.count_;
    latency_ += other.latency_;
    squares_ += other.squares_;
    in_flight_ += other.in_flight_;
  }

  /// Keeps the means, but lets them weigh no more than `count` calls.
  void fade_to(double count) {
    const double share = std::min(1.0, count / count_);
    for (double* sum : {&count_, &latency_, &squares_, &in_flight_}) *sum *= share;
  }

  [[nodiscard]] double count() const { return count_; }
  [[nodiscard]] double mean() const { return latency_ / count_; }
  [[nodiscard]] double in_flight() const { return in_flight_ / count_; }
  /// Calls a microsecond, by Little's law.
  [[nodiscard]] double throughput() const { return in_flight_ / latency_; }
  /// How much longer than the mean those calls take that are in flight at a random moment.
  [[nodiscard]] double tail() const { return std::max(0.0, squares_ / latency_ - mean()); }
  /// The variance, over the square of the mean.
  [[nodiscard]] double spread() const { return tail() / mean(); }

 private:
  double count_ = 0;
  double latency_ = 0;
  double squares_ = 0;
  double in_flight_ = 0;
};

}  // namespace sluice::detail
