// Upkeep in slices, which is what keeps requests from waiting for a large table.
#include "store/memory/shard.hpp"

#include <map>
#include <random>

#include <gtest/gtest.h>

namespace sluice::test {
namespace {

using detail::Cursor;
using detail::Fingerprint;

/// Counts how often any is moved.
struct Weighed {
  Weighed() = default;
  explicit Weighed(std::uint64_t given) : value(given) {}
  Weighed(Weighed&& other) noexcept : value(other.value) { ++moves; }
  Weighed& operator=(Weighed&& other) noexcept {
    value = other.value;
    ++moves;
    return *this;
  }
  ~Weighed() = default;

  static inline std::size_t moves = 0;
  std::uint64_t value = 0;
};

class LargeShard : public testing::Test {
 protected:
  void add() {
    const Fingerprint key = random() | 1;
    if (!shard.has_room_for(shard.size() + 1)) shard.resize(shard.size() + 1);
    shard.insert(key, Weighed(~key));
    keys.push_back(key);
  }

  std::mt19937_64 random{1};
  detail::Shard<Weighed> shard;
  std::vector<Fingerprint> keys;
};

TEST_F(LargeShard, NoInsertMovesMoreThanTwoSlicesOnTheWayToItsShareOfTenMillionKeys) {
  while (keys.size() < 40'000) {
    Weighed::moves = 0;
    add();
    ASSERT_LE(Weighed::moves, 2 * detail::slice_size);
    const Fingerprint earlier = keys[random() % keys.size()];
    ASSERT_EQ(shard.find(earlier)->value, ~earlier);
    ASSERT_EQ(shard.find(earlier - 1), nullptr);
  }
}

TEST_F(LargeShard, APassShowsEachKeyOnceThoughItGrowsMeanwhile) {
  for (const std::size_t size : {1, 5, 300, 20'000}) {
    while (keys.size() < size) add();
    const std::vector<Fingerprint> before = keys;
    std::map<Fingerprint, int> shown;
    for (Cursor cursor; !cursor.is_done();) {
      const std::size_t so_far = shown.size();
      shard.filter_slice(cursor, [&](Fingerprint key, Weighed&) { return ++shown[key] > 0; });
      ASSERT_LE(shown.size() - so_far, detail::slice_size);
      for (std::size_t i = 0; i < size / 50; ++i) add();
    }
    for (const Fingerprint key : before) ASSERT_EQ(shown[key], 1);
  }
}

TEST_F(LargeShard, ErasingLeavesEveryOtherKeyWithinReach) {
  for (int round = 0; round < 300; ++round) {
    for (int i = round % 100 == 99 ? 10'000 : round % 40; i > 0; --i) add();
    const auto is_kept = [&](Fingerprint key) { return (key >> (33 + round % 30)) % 2 == 0; };
    for (Cursor cursor; !cursor.is_done();)
      shard.filter_slice(cursor, [&](Fingerprint key, Weighed&) { return is_kept(key); });
    for (const Fingerprint key : keys) ASSERT_EQ(shard.find(key) != nullptr, is_kept(key));
    std::erase_if(keys, std::not_fn(is_kept));
    ASSERT_EQ(shard.size(), keys.size());
    if (shard.is_sparse()) shard.resize(shard.size());
  }
}

}  // namespace
}  // namespace sluice::test
