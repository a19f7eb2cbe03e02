#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include <sluice/route.hpp>
#include <sluice/rules.hpp>

#include "guard/plan.hpp"
#include "guard/reply.hpp"
#include "rules/envelope.hpp"
#include "rules/route_table.hpp"

namespace sluice {
namespace detail {

/// Valid rules, compiled. Immutable.
struct Ruleset {
  /// What the file or one policy says about a request's way out.
  struct Exits {
    std::optional<Upstream> upstream;
    std::optional<Envelope> envelope;
  };
  struct Entry {
    std::shared_ptr<const Plan> plan;
    Exits exits;
  };

  Ruleset(const Rules& rules, std::shared_ptr<const Context> shared);

  std::shared_ptr<const Context> context;
  /// Indexed by `RouteMatch::policy`.
  std::vector<Entry> policies;
  RouteTable routes;
  Exits exits;
  ReplyWriter replies;
  std::size_t max_body;
};

}  // namespace detail

struct Route::Impl {
  Impl(std::shared_ptr<const detail::Ruleset> in_force, const HttpRequest& request);

  /// Completes the match now that the body is there. Returns why the request is refused unread, if
  /// it is.
  std::optional<Rejection> prepare(const HttpRequest& request);
  [[nodiscard]] bool needs_body() const;
  [[nodiscard]] std::optional<Rejection> check_body_size(std::size_t bytes) const;

  /// That of the most specific policy that has one, or else the file's, or else null.
  template <class Value>
  const Value* most_specific(std::optional<Value> detail::Ruleset::Exits::* member) const {
    for (const detail::RouteMatch& match : matched.matches) {
      if (match.presumed) continue;
      if (const auto& value = rules->policies[match.policy].exits.*member) return &*value;
    }
    const auto& value = rules->exits.*member;
    return value ? &*value : nullptr;
  }

  std::shared_ptr<const detail::Ruleset> rules;
  detail::RouteMatches matched;
  bool from_trusted_proxy;
};

}  // namespace sluice
