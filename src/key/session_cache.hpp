#pragma once

#include <cstring>
#include <deque>
#include <optional>
#include <string>
#include <unordered_map>

#include <sluice/clock.hpp>

#include "text/sha256.hpp"

namespace sluice::detail {

/// For digests that a client cannot predict.
struct DigestHash {
  std::size_t operator()(const Digest& digest) const noexcept {
    std::size_t hash = 0;
    std::memcpy(&hash, digest.data(), sizeof hash);
    return hash;
  }
};

/// What the application said of recent sessions. Sessions that it knows and those that it does not
/// have separate bounds, so made-up ones push out no real one. Not thread-safe.
class SessionCache {
 public:
  /// Unset for a session that the application does not know.
  using User = std::optional<std::string>;

  explicit SessionCache(Duration lifetime);

  /// Null if there is no answer. Valid until the next call.
  [[nodiscard]] const User* find(const Digest& session, Duration now);
  /// Only for a session that `find` lacks.
  void add(const Digest& session, User user, const std::string& client, Duration now);
  /// How many of the unknown sessions kept came from `client`.
  [[nodiscard]] std::size_t unknown_from(const std::string& client) const;

 private:
  struct Entry {
    Digest session;
    Duration added;
    /// Empty for a known session.
    std::string client;
  };
  struct Queue {
    Duration lifetime;
    std::size_t capacity;
    std::deque<Entry> entries{};
  };

  void drop_oldest(Queue& queue);

  Queue known_;
  Queue unknown_;
  std::unordered_map<Digest, User, DigestHash> users_;
  std::unordered_map<std::string, std::size_t> unknown_by_client_;
};

}  // namespace sluice::detail
