#pragma once

#include <cstddef>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "kernel/reading.hpp"
#include "text/sha256.hpp"

namespace sluice::detail {

/// The latest reply under each key. At its bounds the oldest go first. Thread-safe.
class LastGood {
 public:
  static constexpr std::size_t max_body = std::size_t{256} << 10;
  static constexpr std::size_t max_entries = 10'000;
  static constexpr std::size_t max_bytes = std::size_t{32} << 20;

  struct Reply {
    /// As `store_reply` gives it.
    std::string stored;
    /// The request headers that it depends on, as a list with commas, and a digest of their values.
    std::string varies_by;
    Digest variant;
    Micros kept_at;
  };

  explicit LastGood(Micros lifetime) : lifetime_(lifetime) {}

  [[nodiscard]] Micros lifetime() const { return lifetime_; }
  void keep(const Digest& key, Reply reply);
  void forget(const Digest& key);
  /// Null if there is none, or it has outlived its lifetime.
  [[nodiscard]] std::shared_ptr<const Reply> find(const Digest& key, Micros now);

 private:
  struct Entry {
    Digest key;
    std::shared_ptr<const Reply> reply;
  };
  void erase(Digest key);

  const Micros lifetime_;
  std::mutex mutex_;
  /// Oldest first.
  std::list<Entry> entries_;
  std::map<Digest, std::list<Entry>::iterator> places_;
  std::size_t bytes_ = 0;
};

}  // namespace sluice::detail
