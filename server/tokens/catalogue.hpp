#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include <sluice/engine.hpp>
#include <sluice/rules.hpp>

namespace sluice::server::tokens {

/// The terms on which the store keeps a lock.
struct LockTerms {
  Duration lease{};
  Duration max_hold{};
};

struct ServedPolicy {
  Guard guard;
  /// The field that makes it wait for an outcome, such as "lock"; empty if it has only limits.
  std::string_view awaits_outcome{};
  std::optional<LockTerms> lock{};
  /// The highest `cost` of its limits.
  std::int64_t dearest = 1;
};

/// One rule file as remote callers see it. Immutable.
class Catalogue {
 public:
  /// `rules` are those in force in `engine`.
  Catalogue(const Engine& engine, const Rules& rules);

  /// Null if there is none of that name.
  [[nodiscard]] const ServedPolicy* find(std::string_view name) const;
  /// The shortest of the locks that a raw request may take.
  [[nodiscard]] const std::optional<LockTerms>& routed_lock() const { return routed_lock_; }
  /// A route that no policy matches, for replies in the rule file's own style.
  [[nodiscard]] const Route& unmatched() const { return unmatched_; }
  /// Of a call, which may carry a whole request or reply.
  [[nodiscard]] std::size_t max_body() const { return max_body_; }

 private:
  struct NameHash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  std::unordered_map<std::string, ServedPolicy, NameHash, std::equal_to<>> policies_;
  std::optional<LockTerms> routed_lock_;
  Route unmatched_;
  std::size_t max_body_;
};

/// A caller's text for a message or a log: in quotes, on one line, and cut short.
[[nodiscard]] std::string cited(std::string_view text);

}  // namespace sluice::server::tokens
