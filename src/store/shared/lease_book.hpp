#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include <boost/unordered/unordered_flat_map.hpp>

#include "store/store.hpp"

namespace sluice::detail {

/// The permits that this node holds of one limit's busy keys, without I/O. Thread-safe.
///
/// A key's next block is half of what it used in one `sync`, at most half of what the store had
/// left and at most 1/16 of the limit. It is asked for when under half a block is held, so that a
/// node never holds a tenth of the limit, and a steady caller never waits.
class LeaseBook {
 public:
  /// Permits to be spent or given back in the store.
  struct Order {
    std::string subject;
    std::string shard;
    std::int64_t permits = 0;
    Micros receipt = 0;
  };

  LeaseBook(const Rule& rule, Micros sync)
      : rule_(rule), sync_(sync), largest_block_(most(rule) / 16) {}

  /// Pays for the charge if it can, and sets `venue` and its reading. Returns the size of a block
  /// to ask for now, or zero.
  [[nodiscard]] std::int64_t take(const Group& group, Charge& charge, Micros now);
  /// Undoes a `take` that paid.
  void put_back(const Group& group, const Charge& charge);
  /// Takes note of the store's answer to a charge that no lease paid.
  void observe(const Group& group, const Charge& charge);
  /// Takes the store's answer to a request for a block, made at `asked_at`.
  void receive(const Group& group, Micros asked_at);
  /// Drops a subject's permits without giving them back, as after a reset or a ban.
  void revoke(std::string_view subject);
  /// Ends the blocks that are due, forgets idle keys, and returns what is to be given back.
  [[nodiscard]] std::vector<Order> expire(Micros now);

 private:
  struct Block {
    std::int64_t left;
    Micros ends_at;
    Micros receipt;
  };
  struct Lease {
    std::string shard;
    /// Oldest first.
    std::vector<Block> blocks;
    /// The store's last, and the permits that it had left then.
    Reading reading;
    std::int64_t remaining = 0;
    /// Permits asked of this node since `period_start`, and in the period before.
    std::int64_t demand = 0;
    std::int64_t last_demand = 0;
    Micros period_start = 0;
    bool asking = false;
  };
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  /// Keys beyond this many are decided by the store.
  static constexpr std::size_t max_keys = 4096;

  Lease* find(std::string_view subject);
  void note(Lease& lease, const Reading& reading) const;

  Rule rule_;
  Micros sync_;
  std::int64_t largest_block_;
  std::mutex mutex_;
  boost::unordered_flat_map<std::string, Lease, Hash, std::equal_to<>> leases_;
};

}  // namespace sluice::detail
