#pragma once

#include "kernel/reading.hpp"

namespace sluice::detail {

/// The arithmetic of `SmoothLimiter`. Idle time is saved as permits. Without a warm-up those are
/// free; with one they stand for coldness, and the upper part of them costs more than a fresh one.
/// The order of its floating-point steps decides the last microsecond of a wait.
class SmoothPace {
 public:
  /// `warm_up` is zero for none.
  SmoothPace(double rate, Micros warm_up, double cold_factor, Micros now);

  /// When the next call may go.
  [[nodiscard]] Micros next_free() const { return next_free_; }
  /// Takes the permits, and returns when they may be used, which is not before `now`.
  Micros take(double permits, Micros now);
  void set_rate(double rate, Micros now);

 private:
  void shape(double rate);
  void save_idle_time(Micros now);
  /// Removes `permits` from the saved ones, and returns their price.
  double take_saved(double permits);
  [[nodiscard]] double rounded(double time) const;

  const double warm_up_;
  const double cold_factor_;
  /// The price of a fresh permit. Times are microseconds.
  double interval_ = 0;
  double most_saved_ = 0;
  /// Saved permits above this many are cold, and each is dearer than the last by `slope_`.
  double threshold_ = 0;
  double slope_ = 0;
  double saved_ = 0;
  Micros next_free_;
  /// What is owed beyond `next_free_`, under a microsecond.
  double fraction_ = 0;
};

}  // namespace sluice::detail
