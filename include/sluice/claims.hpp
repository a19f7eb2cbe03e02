#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <vector>

#include <sluice/clock.hpp>
#include <sluice/store.hpp>

namespace sluice {

/// Which of an application's replies mean that the work failed. Any one test is enough.
struct Failure {
  /// Such as "401" or "5xx".
  std::vector<std::string> status{};
  /// A header of the reply. Without `is` or `is_not`, its presence is a failure.
  std::string header{};
  /// A member of a JSON reply; dots nest. Needs `is` or `is_not`.
  std::string json{};
  /// Values of the header or member that are failures.
  std::vector<std::string> is{};
  /// Its only values that are not failures. A rule file calls this `not`.
  std::vector<std::string> is_not{};
};

/// One execution for each key.
struct Idempotent {
  std::string key = "request";
  /// How long a key stays claimed after its work has ended.
  Duration window = std::chrono::seconds(3);
  /// Whether a duplicate of finished work gets its stored reply.
  bool replay = false;
  /// The largest reply that is stored, head included. Duplicates of a larger one get 409.
  std::size_t max_reply = std::size_t{64} << 10;
  /// Whether a failure keeps the claim too, rather than leaving the key free for a retry.
  bool keep_on_failure = false;
  std::string message{};
  OnStoreError on_store_error = OnStoreError::reject;
};

/// What a lock is called in Redis.
enum class LockNaming {
  /// Under the store's prefix.
  sluice,
  /// "lock4j:NAME#A.B", as `@Lock4j(name = NAME, keys = {A, B})` is.
  lock4j,
  /// "NAME:A:B", or with no values just "NAME", for `RedissonClient.getLock`.
  redisson,
};

/// One holder at a time for each key: a lease that is renewed while its holder works.
struct Lock {
  /// Locks of one name exclude each other, whoever takes them. The policy's name if empty.
  std::string name{};
  std::string key = "global";
  /// How long the lock outlives a holder that has stopped renewing it.
  Duration lease = std::chrono::seconds(30);
  /// How long a call waits for it.
  Duration wait = std::chrono::seconds(1);
  /// The longest that it is held, however long the work takes.
  Duration max_hold = std::chrono::hours(1);
  LockNaming naming = LockNaming::sluice;
  std::string message{};
};

}  // namespace sluice
