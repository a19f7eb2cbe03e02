#pragma once

#include <string_view>

#include <sluice/engine.hpp>

#include "key/lookup.hpp"

namespace sluice::detail {

/// An engine's options about callers, checked and compiled. Thread-safe.
class KeySettings {
 public:
  /// Starts no thread and opens no socket. Throws `ConfigError` whose `where` is the field, such as
  /// "trusted_proxies[1]" or "user.jwt.public_key".
  explicit KeySettings(const EngineOptions& options);

  [[nodiscard]] bool trusts(std::string_view peer) const;
  /// Null unless the user source is a lookup.
  [[nodiscard]] SessionLookup* lookup() const;
};

}  // namespace sluice::detail
