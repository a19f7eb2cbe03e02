#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "store/memory/stripe.hpp"

namespace sluice::detail {

/// What has changed in one shard.
struct ShardChanges {
  [[nodiscard]] bool empty() const { return keys.empty() && !whole; }

  /// Perhaps with repeats.
  std::vector<Fingerprint> keys;
  /// Set in place of `keys` when they are too many to be worth listing.
  bool whole = false;
};

using TableChanges = std::array<ShardChanges, stripe_count>;

/// The keys of a table that have changed since it was saved. Calls that name a key or a stripe need
/// that stripe's lock.
class ChangeLog {
 public:
  /// Before the table is shared. Until then nothing is noted.
  void switch_on() { shards_ = std::make_unique<TableChanges>(); }
  [[nodiscard]] bool is_on() const { return shards_ != nullptr; }

  [[gnu::noinline]] void note(Fingerprint key, std::size_t shard_size) {
    ShardChanges& shard = (*shards_)[stripe_of(key)];
    if (shard.whole || (!shard.keys.empty() && shard.keys.back() == key)) return;
    if (shard.keys.empty()) raise();
    if (shard.keys.size() < shard_size / 2 + 16) return shard.keys.push_back(key);
    shard = {.keys = {}, .whole = true};
  }

  /// Says that there is something to save.
  void raise() { is_raised_ = is_on(); }
  [[nodiscard]] bool is_raised() const { return is_raised_; }
  /// `take` must follow for every stripe.
  void lower() { is_raised_ = false; }
  [[nodiscard]] ShardChanges take(std::size_t stripe) {
    return std::exchange((*shards_)[stripe], {});
  }

 private:
  std::unique_ptr<TableChanges> shards_;
  std::atomic<bool> is_raised_ = false;
};

}  // namespace sluice::detail
