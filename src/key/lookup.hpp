#pragma once

#include <functional>
#include <optional>
#include <string>

#include <sluice/permit.hpp>

namespace sluice::detail {

/// A caller's credentials, owned, as the lookup needs them.
struct Session {};

struct LookupAnswer {
  /// Unset if the application knows no such session.
  std::optional<std::string> user{};
  /// Set if the application could not be asked, so that the call is refused.
  std::optional<Rejection> rejection{};
};

/// Asks the application whose session this is, and remembers the answer. Thread-safe.
class SessionLookup {
 public:
  /// Calls `done` once, before returning or on the lookup's own thread. `done` may drop the last
  /// reference to the lookup's owner.
  void ask(Session session, std::function<void(LookupAnswer)> done);
};

}  // namespace sluice::detail
