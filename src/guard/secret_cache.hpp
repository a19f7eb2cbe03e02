#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "kernel/reading.hpp"

namespace sluice::detail {

/// The secrets lately read from the store. It holds only apps that have one, so callers cannot
/// fill it. Thread-safe.
class SecretCache {
 public:
  [[nodiscard]] std::optional<std::string> find(const std::string& app, Micros now) {
    const std::lock_guard lock(mutex_);
    const auto found = secrets_.find(app);
    if (found == secrets_.end() || found->second.until <= now) return std::nullopt;
    return found->second.secret;
  }

  void keep(const std::string& app, const std::string& secret, Micros now) {
    constexpr Micros lifetime = 5'000'000;
    const std::lock_guard lock(mutex_);
    if (secret.empty()) secrets_.erase(app);
    if (!secret.empty()) secrets_[app] = {secret, now + lifetime};
  }

 private:
  struct Entry {
    std::string secret;
    Micros until = 0;
  };

  std::mutex mutex_;
  std::map<std::string, Entry> secrets_;
};

}  // namespace sluice::detail
