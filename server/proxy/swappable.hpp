#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <utility>

namespace sluice::server {

/// A value that is replaced whole, and seldom. Thread-safe.
template <class Value>
class Swappable {
 public:
  explicit Swappable(std::shared_ptr<const Value> value)
      : value_(std::move(value)), address_(value_.get()) {}

  [[nodiscard]] std::shared_ptr<const Value> get() const {
    const std::lock_guard lock(mutex_);
    return value_;
  }
  void set(std::shared_ptr<const Value> value) {
    const std::lock_guard lock(mutex_);
    value_.swap(value);
    address_ = value_.get();
  }

  /// One thread's view, which writes nothing shared until the value changes.
  class Reader {
   public:
    explicit Reader(const Swappable& source) : source_(source) {}

    /// Valid until the next call.
    const Value& get() {
      if (source_.address_.load(std::memory_order_relaxed) != seen_.get()) seen_ = source_.get();
      return *seen_;
    }

   private:
    const Swappable& source_;
    std::shared_ptr<const Value> seen_;
  };

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const Value> value_;
  std::atomic<const Value*> address_;
};

}  // namespace sluice::server
