#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include <sluice/log.hpp>
#include <sluice/permit.hpp>
#include <sluice/user.hpp>

#include "key/field_reading.hpp"
#include "key/http_get.hpp"

namespace sluice::detail {

/// A caller's credentials, owned, as the lookup needs them.
struct Session {
  /// Lines of "Name: value\r\n".
  std::string headers{};
  /// The key of the caller's address, which bounds its share of the lookups.
  std::string client{};
};

struct LookupAnswer {
  /// Unset if the application knows no such session.
  std::optional<std::string> user{};
  /// Set if the application could not be asked, so that the call is refused.
  std::optional<Rejection> rejection{};
};

/// Asks the application whose session this is, and remembers the answer. Thread-safe.
class SessionLookup {
 public:
  /// Throws `ConfigError`. A null `clock` is the system's. `log` may be null.
  SessionLookup(const LookupSource& source, std::shared_ptr<const Clock> clock, LogSink log);

  /// Appends those of `headers` that carry a session, as `Session::headers` has them.
  [[nodiscard]] FieldReading append_session(KeyBuffer& out, std::span<const Field> headers) const;
  /// Whether the answer for these `Session::headers` is remembered. If so, sets `user`.
  [[nodiscard]] bool recall(std::string_view headers, std::optional<std::string>& user);

  /// Calls `done` once, before returning or on the lookup's own thread. `done` may drop the last
  /// reference to the lookup's owner.
  void ask(const Session& session, std::function<void(LookupAnswer)> done);

 private:
  class Asks;

  LookupSource source_;
  /// Shared with the requests under way.
  std::shared_ptr<Asks> asks_;
  HttpGetter getter_;
};

}  // namespace sluice::detail
