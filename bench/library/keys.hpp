#pragma once

#include <algorithm>
#include <array>
#include <charconv>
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
  explicit Passes(std::vector<Item> items) {
    // Enough orders that no branch predictor learns them.
    const std::size_t orders = std::max<std::size_t>(100'000 / items.size(), 2);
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

}  // namespace bench
