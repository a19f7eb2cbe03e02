#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

#include <fmt/format.h>

#include "store/store.hpp"

// The stored format's names. docs/redis.md describes them; a change needs a new version.
namespace sluice::detail::redis {

inline constexpr int slot_count = 16384;

/// Redis Cluster's slot for a key.
[[nodiscard]] std::uint16_t slot_of(std::string_view key);

/// "PREFIX:v1:", with which every key of this format begins.
[[nodiscard]] std::string key_root(std::string_view prefix);

/// A name as one segment of a key.
[[nodiscard]] std::string escaped_name(std::string_view name);

/// Redisson's names for the channel on which a lock's release is told, and for its fence's counter.
[[nodiscard]] std::string channel_of(std::string_view key);
[[nodiscard]] std::string fence_key_of(std::string_view key);

using KeyText = fmt::basic_memory_buffer<char, 320>;

class RedisMeter final : public Meter {
 public:
  /// Keys outlive their state by `grace`.
  RedisMeter(MeterSpec spec, std::string_view prefix, Duration grace);

  /// Appends the key of a subject, and returns its slot. `shard` may be empty.
  std::uint16_t append_key(KeyText& out, std::string_view subject, std::string_view shard) const;
  /// Tells its section from those of a subject's other limits. Zero if its keys are its own.
  [[nodiscard]] std::uint32_t section() const { return section_; }
  /// How long its state is kept after a write, in milliseconds.
  [[nodiscard]] std::int64_t lifetime() const { return lifetime_; }
  /// Whether a key may grow too long to be read and written whole at each call.
  [[nodiscard]] bool is_long_log() const { return is_long_log_; }

  /// Set once a spending has had to stand while the rest of its group was decided elsewhere.
  mutable std::atomic<bool> is_spent_in_turn = false;

 private:
  /// The start of each key, with the policy as its hash tag and without.
  std::string tagged_;
  std::string untagged_;
  std::uint16_t slot_;
  std::uint32_t section_ = 0;
  std::int64_t lifetime_;
  bool is_long_log_;
};

class RedisSpace final : public ClaimSpace {
 public:
  /// `node` is 15 characters that no other store has.
  RedisSpace(ClaimSpec spec, std::string_view prefix, std::string node);

  /// Appends the key of a claim, and returns its slot.
  std::uint16_t append_key(KeyText& out, std::string_view key) const;
  /// 32 characters.
  [[nodiscard]] std::string owner_text(Owner owner) const {
    return fmt::format("{}:{:016x}", node_, owner);
  }
  /// What a lock says of its holder.
  [[nodiscard]] const std::string& process() const { return process_; }

 private:
  std::string root_;
  std::string node_;
  std::string process_;
};

}  // namespace sluice::detail::redis
