#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include <sluice/outbound.hpp>
#include <sluice/route.hpp>
#include <sluice/rules.hpp>

#include "guard/admission.hpp"
#include "guard/fallback.hpp"
#include "guard/plan.hpp"
#include "guard/reply.hpp"
#include "rules/envelope.hpp"
#include "rules/route_table.hpp"

namespace sluice {
namespace detail {

/// Valid rules, compiled. Immutable, but for its breakers and last good replies.
struct Ruleset {
  struct Destination {
    Upstream upstream;
    /// Unset without a breaker or retries.
    std::optional<Outbound> outbound;
  };
  /// What the file or one policy says about a request's way out.
  struct Exits {
    std::optional<Destination> destination;
    std::optional<Envelope> envelope;
    std::optional<PlannedFallback> fallback;
  };
  struct Entry {
    std::shared_ptr<const Plan> plan;
    Exits exits;
  };

  /// It takes over the breakers and last good replies of `earlier`, if any, that are unchanged.
  Ruleset(const Rules& rules, std::shared_ptr<const Context> shared, const Ruleset* earlier);

  /// Null if no policy has this name.
  [[nodiscard]] const Entry* find(std::string_view name) const;

  std::shared_ptr<const Context> context;
  /// Indexed by `RouteMatch::policy`, and in the order of their names.
  std::vector<Entry> policies;
  RouteTable routes;
  Exits exits;
  ReplyWriter replies;
  std::size_t max_body;
};

/// For the parts of the library that build on an engine.
struct EngineAccess {
  /// Those in force. Their context has no runtime until some are loaded.
  static std::shared_ptr<const Ruleset> rules(const Engine& engine);
};

}  // namespace detail

struct Route::Impl {
  Impl(std::shared_ptr<const detail::Ruleset> in_force, const HttpRequest& request);

  /// Completes the match now that the body is there, and takes from `request` what the rules are
  /// not to read. Returns why the request is refused unread, if it is.
  std::optional<Rejection> prepare(HttpRequest& request);
  [[nodiscard]] bool needs_body() const;
  [[nodiscard]] std::optional<Rejection> check_body_size(std::size_t bytes);
  [[nodiscard]] std::optional<Rejection> refuse_if_body_is_required() const;
  [[nodiscard]] const detail::Plan& plan(const detail::RouteMatch& match) const {
    return *rules->policies[match.policy].plan;
  }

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
  detail::BodyState body = detail::BodyState::readable;
};

/// For the parts of the library that build on a route.
struct detail::RouteAccess {
  static const Route::Impl& of(const Route& route) { return *route.impl_; }
  static Permit admit(Route& route, const HttpRequest& request, Admission::Strikes strikes,
                      Admission::Refunds refunds = Admission::Refunds::always);
};

}  // namespace sluice
