#pragma once

#include <atomic>
#include <cstddef>
#include <utility>

namespace sluice::server {

/// Bounds the bytes of bodies that all the loops hold together. Thread-safe.
class ByteBudget {
 public:
  /// A body up to this size is not counted, so that large ones cannot crowd out ordinary requests.
  static constexpr std::size_t uncounted = 16 * 1024;

  explicit ByteBudget(std::size_t total) : total_(total), left_(total) {}

  /// It never shrinks, since what is held cannot. For one thread at a time.
  void raise_to(std::size_t total) {
    if (total > total_) left_ += total - std::exchange(total_, total);
  }

  /// What one body takes, until this is destroyed. For one thread.
  class Share {
   public:
    explicit Share(ByteBudget& budget) : budget_(budget) {}
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() { release(); }

    /// False if there is no room, and then the share stays as it was.
    [[nodiscard]] bool grow_to(std::size_t size) {
      if (size <= uncounted || size <= size_) return true;
      const std::size_t more = size - size_;
      std::size_t left = budget_.left_;
      while (left >= more && !budget_.left_.compare_exchange_weak(left, left - more)) {
      }
      if (left >= more) size_ = size;
      return left >= more;
    }
    void release() {
      if (size_ > 0) budget_.left_ += std::exchange(size_, 0);
    }

   private:
    ByteBudget& budget_;
    std::size_t size_ = 0;
  };

 private:
  std::size_t total_;
  std::atomic<std::size_t> left_;
};

}  // namespace sluice::server
