#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <random>
#include <span>
#include <string_view>
#include <vector>

namespace bench {

/// Held by value in the order of use, so that fetching the next one misses no cache.
class Key {
 public:
  explicit Key(std::size_t number) {
    std::to_chars(&bytes_[5], bytes_.data() + bytes_.size(), 100'000'000 + number);
  }
  [[nodiscard]] std::string_view view() const { return {bytes_.data(), bytes_.size()}; }

 private:
  std::array<char, 14> bytes_{'u', 's', 'e', 'r', ':'};
};

/// Passes over `count` items. Each visits every item once, in another order than the last.
template <class Item>
class Passes {
 public:
  /// The orders hold `total` items: by default, so many that no branch predictor learns them.
  explicit Passes(std::vector<Item> items, std::size_t total = 100'000) {
    const std::size_t orders = std::max<std::size_t>(total / items.size(), 2);
    std::mt19937_64 random(items.size());
    while (orders_.size() < orders) {
      std::ranges::shuffle(items, random);
      orders_.push_back(items);
    }
  }

  [[nodiscard]] std::span<const Item> operator[](std::size_t pass) const {
    return orders_[pass % orders_.size()];
  }

 private:
  std::vector<std::vector<Item>> orders_;
};

inline std::vector<Key> make_keys(std::size_t count) {
  std::vector<Key> keys;
  keys.reserve(count);
  for (std::size_t number = 0; number < count; ++number) keys.emplace_back(number);
  return keys;
}

/// `draws` of `count` keys, of which the nth comes about 1/n as often as the first.
inline std::vector<Key> draw_zipf_keys(std::size_t count, std::size_t draws) {
  std::mt19937_64 random(count);
  std::uniform_real_distribution<double> exponent(0, std::log(static_cast<double>(count + 1)));
  std::vector<Key> keys;
  keys.reserve(draws);
  while (keys.size() < draws)
    keys.emplace_back(static_cast<std::size_t>(std::exp(exponent(random))) - 1);
  return keys;
}

}  // namespace bench
