#include <array>
#include <cstddef>
#include <mutex>
#include <string>
#include <string_view>
#include <type_traits>

#include <folly/SpinLock.h>
#include <folly/TokenBucket.h>
#include <folly/container/F14Map.h>

#include "library/scenarios.hpp"

namespace bench {
namespace {

/// A bucket in folly's terms.
struct Rate {
  explicit Rate(Bucket bucket)
      : per_second(static_cast<double>(bucket.per_minute) / 60),
        burst(static_cast<double>(bucket.burst)) {}

  /// The `zeroTime` of a bucket that starts full.
  [[nodiscard]] double full() const { return -burst / per_second; }

  double per_second;
  double burst;
};

class SingleBucket {
 public:
  explicit SingleBucket(Bucket bucket) : SingleBucket(Rate(bucket)) {}
  bool try_acquire() { return bucket_.consume(1); }

 private:
  explicit SingleBucket(Rate rate) : bucket_(rate.per_second, rate.burst, rate.full()) {}

  folly::TokenBucket bucket_;
};

class ShardedBuckets {
 public:
  explicit ShardedBuckets(Bucket bucket) : rate_(bucket) {}

  bool try_acquire(std::string_view key) {
    const std::size_t hash = Map::hasher()(key);
    // F14 takes its chunk from the low bits and its tag from the top eight.
    Shard& shard = shards_[(hash >> 40) % shards_.size()];
    const double now = Entry::defaultClockNow();
    const std::lock_guard lock(shard.lock);
    const auto token = shard.map.prehash(key, hash);
    Entry& entry = shard.map.try_emplace_token(token, key, rate_.full()).first->second;
    return entry.consume(1, rate_.per_second, rate_.burst, now);
  }

 private:
  /// Under its shard's lock a bucket needs neither a cache line of its own nor a CAS.
  struct Packed : folly::TokenBucketPolicyDefault {
    using align = std::integral_constant<std::size_t, alignof(double)>;
    using concurrent = std::false_type;
  };
  using Entry = folly::BasicDynamicTokenBucket<Packed>;
  /// Faster on a large table than `F14FastMap`, which is smaller.
  using Map = folly::F14ValueMap<std::string, Entry>;

  struct alignas(64) Shard {
    folly::SpinLock lock;
    Map map;
  };

  Rate rate_;
  std::array<Shard, 64> shards_;
};

struct Folly {
  using Single = SingleBucket;
  using Keyed = ShardedBuckets;
};

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_program(argc, argv, bench::time_scenario<bench::Folly>);
}
