#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include <highwayhash/sip_hash.h>

#include "thread/host.hpp"

namespace sluice::detail {

/// Stands for a key in memory; never zero. Two keys that collide share a quota, which errs toward
/// refusal: among four million, the chance that any two do is one in a million.
using Fingerprint = std::uint64_t;

/// SipHash-1-3 under a random key, so that no caller can aim at a slot or at another's quota.
/// Part of the state file's format.
class Fingerprinter {
 public:
  using Key = std::array<std::uint64_t, 2>;

  Fingerprinter() : Fingerprinter(Key{random_bits(), random_bits()}) {}
  explicit Fingerprinter(const Key& key) : key_(key), start_({key[0], key[1]}) {}

  [[nodiscard]] Key key() const { return key_; }

  [[nodiscard]] Fingerprint operator()(std::string_view text) const {
    highwayhash::SipHash13State state = start_;
    std::size_t done = 0;
    for (; done + 8 <= text.size(); done += 8) state.Update(text.data() + done);
    const std::uint64_t last = tail(text) | std::uint64_t{text.size()} << 56;
    state.Update(reinterpret_cast<const char*>(&last));
    return state.Finalize() | std::uint64_t{1} << 40;
  }

 private:
  template <class Word>
  static std::uint64_t load(const char* bytes) {
    Word word;
    std::memcpy(&word, bytes, sizeof word);
    return word;
  }

  /// The bytes after the last whole word. The library's own padding copies them through memory,
  /// which costs as much as the rest of the hash.
  static std::uint64_t tail(std::string_view text) {
    const std::size_t size = text.size() % 8;
    const char* end = text.data() + text.size();
    if (size == 0) return 0;
    if (text.size() >= 8) return load<std::uint64_t>(end - 8) >> (64 - 8 * size);
    std::uint64_t word = 0;
    for (const char c : text) word = word << 8 | static_cast<unsigned char>(c);
    return word;
  }

  Key key_;
  highwayhash::SipHash13State start_;
};

}  // namespace sluice::detail
