#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include <sluice/engine.hpp>

#include "key/client.hpp"
#include "key/jwt.hpp"
#include "key/lookup.hpp"

namespace sluice::detail {

/// An engine's options about callers, checked and compiled. Thread-safe.
class KeySettings {
 public:
  /// Starts no thread and opens no socket. Throws `ConfigError` whose `where` is the field, such as
  /// "trusted_proxies[1]" or "user.jwt.public_key".
  explicit KeySettings(const EngineOptions& options);

  [[nodiscard]] bool trusts(std::string_view peer) const;
  [[nodiscard]] bool has_user_source() const {
    return jwt_ || lookup_ || !user_.header.empty() || user_.callback;
  }
  /// Null unless the user source is a lookup.
  [[nodiscard]] SessionLookup* lookup() const { return lookup_.get(); }

  [[nodiscard]] const ProxyTrust& proxies() const { return proxies_; }
  /// Says once that a trusted proxy sent a request without naming its client.
  void note_unnamed_client() const;
  /// Zero if unset.
  [[nodiscard]] int phone_country() const { return phone_country_; }
  /// Null if the program has no field of that name.
  [[nodiscard]] const FieldReader* field(const std::string& name) const;

  /// Sets `user` from the user source, if the call names one that can be believed.
  [[nodiscard]] FieldReading read_user(const Call& call, std::optional<std::string>& user) const;

 private:
  [[nodiscard]] FieldReading read_token(const Call& call, std::optional<std::string>& user) const;
  [[nodiscard]] FieldReading read_user_header(const Call& call,
                                              std::optional<std::string>& user) const;

  ProxyTrust proxies_;
  std::string client_ip_header_;
  LogSink log_;
  mutable std::atomic<bool> noted_unnamed_client_ = false;
  int phone_country_;
  std::map<std::string, FieldReader> fields_;
  std::shared_ptr<const Clock> clock_;
  UserSource user_;
  std::unique_ptr<const JwtVerifier> jwt_;
  std::unique_ptr<SessionLookup> lookup_;
};

}  // namespace sluice::detail
