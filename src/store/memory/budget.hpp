#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include <sluice/store.hpp>

namespace sluice::detail {

/// Shares `max_keys` among policies. The last quarter goes only to those that hold less than an
/// equal share, so that a flood on one leaves room for the others. Thread-safe.
class KeyBudget {
 public:
  /// One policy's keys.
  class Account {
   public:
    explicit Account(KeyBudget& budget) : budget_(budget) { ++budget_.accounts_; }
    Account(const Account&) = delete;
    Account& operator=(const Account&) = delete;
    ~Account() { --budget_.accounts_; }

    [[nodiscard]] bool try_take() {
      const std::size_t max = budget_.max_keys_;
      std::size_t total = budget_.keys_.load(std::memory_order_relaxed);
      do {
        if (total >= max) return false;
        if (total >= max - max / 4 && keys_ * budget_.accounts_ >= max) return false;
      } while (!budget_.keys_.compare_exchange_weak(total, total + 1));
      ++keys_;
      return true;
    }

    /// Whether or not there is room.
    void take() {
      ++keys_;
      ++budget_.keys_;
    }

    void give_back(std::size_t keys) {
      keys_ -= keys;
      budget_.keys_ -= keys;
    }

    void count_overflow() { ++budget_.overflowed_; }

   private:
    KeyBudget& budget_;
    std::atomic<std::size_t> keys_ = 0;
  };

  explicit KeyBudget(std::size_t max_keys) : max_keys_(max_keys) {}

  [[nodiscard]] StoreStats stats() const {
    return {.keys = keys_, .max_keys = max_keys_, .overflowed = overflowed_};
  }

 private:
  std::size_t max_keys_;
  std::atomic<std::size_t> keys_ = 0;
  std::atomic<std::size_t> accounts_ = 0;
  std::atomic<std::uint64_t> overflowed_ = 0;
};

}  // namespace sluice::detail
