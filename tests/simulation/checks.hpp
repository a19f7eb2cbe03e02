#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "simulation/history.hpp"

// One checker for each promise. They know the rules and the documentation, and none of the
// product's arithmetic.
namespace sluice::simulation {

struct Violation {
  std::string what;
  /// The part of the history that shows it, in true time.
  Micros from = 0;
  Micros until = never;
};

struct Verdict {
  /// Keeps the first.
  void blame(std::string what, Micros from = 0, Micros until = never) {
    if (!violation) violation = {std::move(what), from, until};
  }

  /// How many cases met the promise's conditions.
  std::int64_t cases = 0;
  std::optional<Violation> violation{};
};

[[nodiscard]] Verdict check_limits(const History& history);
[[nodiscard]] Verdict check_claims(const History& history);
[[nodiscard]] Verdict check_retry_after(const History& history);
[[nodiscard]] Verdict check_bounds(const History& history);
[[nodiscard]] Verdict check_repeats(const History& history);

struct Promise {
  const char* name;
  /// What its cases are.
  const char* cases;
  Verdict (*check)(const History&);
};

inline constexpr std::array<Promise, 5> promises{{
    {"A limit is never exceeded", "admissions counted", check_limits},
    {"A nonce, key or lease has one taker", "replays, duplicates and lock holders", check_claims},
    {"Retry-After is true", "undisturbed retries", check_retry_after},
    {"Everything is bounded", "requests to a small table", check_bounds},
    {"Nothing in doubt is repeated", "writes of unknown outcome", check_repeats},
}};

}  // namespace sluice::simulation
