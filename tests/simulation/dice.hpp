#pragma once

#include <cstdint>
#include <initializer_list>

namespace sluice::simulation {

/// SplitMix64. Unlike the standard distributions, it draws the same with every compiler, provided
/// that no two draws are operands of one call or operator.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : state_(seed) {}

  std::uint64_t bits() {
    std::uint64_t mixed = state_ += 0x9e37'79b9'7f4a'7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58'476d'1ce4'e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d0'49bb'1331'11eb;
    return mixed ^ mixed >> 31;
  }
  /// Both ends included.
  template <class Number>
  Number between(Number least, Number most) {
    return least + static_cast<Number>(bits() % static_cast<std::uint64_t>(most - least + 1));
  }
  bool percent(int chance) { return between(0, 99) < chance; }
  template <class Value>
  Value one_of(std::initializer_list<Value> values) {
    return values.begin()[bits() % values.size()];
  }

 private:
  std::uint64_t state_;
};

}  // namespace sluice::simulation
