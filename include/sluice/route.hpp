#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/guard.hpp>
#include <sluice/http.hpp>
#include <sluice/permit.hpp>
#include <sluice/policy.hpp>

namespace sluice {

class Outbound;
struct Rules;
namespace detail {
struct RouteAccess;
}

/// How the rules read one request.
struct Explanation {
  struct Key {
    /// The limit's name, if it has one, and its arithmetic.
    std::string limit{};
    std::string expression{};
    /// What the request is counted under; empty if the limit is skipped.
    std::string value{};
    /// Where each field came from, or what was done because it is missing.
    std::vector<std::string> notes{};
  };
  struct Match {
    std::string policy{};
    std::string pattern{};
    std::vector<Key> keys{};
  };

  std::string client_address{};
  /// Why that address is the client's.
  std::string client_reason{};
  /// Most specific first.
  std::vector<Match> matches{};
  /// Whether this is a CORS preflight, which spends nothing.
  bool preflight = false;
  /// Set if the request would be refused before any limit is consulted.
  std::optional<Rejection> rejection{};
};

/// The policies that match one HTTP request, from the rules in force when it arrived.
/// It borrows nothing from the request, and is for one thread at a time.
class Route {
 public:
  Route(Route&&) noexcept;
  Route& operator=(Route&&) noexcept;
  ~Route();

  /// Whether a rule reads the body, so that `admit` must be given all of it.
  [[nodiscard]] bool needs_body() const;
  /// The refusal for a client whose address is not allowed, which needs no body.
  [[nodiscard]] std::optional<Rejection> check_address(const HttpRequest& request) const;
  /// The refusal for a needed body of at least `bytes`, if that is over `max_body`. Lets a server
  /// refuse before it has read the body. If the rules can do without such a body, there is no
  /// refusal, and `needs_body` turns false.
  [[nodiscard]] std::optional<Rejection> check_body_size(std::size_t bytes);

  /// Decides the request, and blocks while that needs the network.
  Permit admit(const HttpRequest& request);
  /// Decides the request without blocking. `request` is borrowed only until this returns.
  void admit(const HttpRequest& request, AdmitCallback done);
  /// Reads the request as `admit` would, and spends nothing.
  [[nodiscard]] Explanation explain(const HttpRequest& request);

  /// What the application may be given of the request's target. A preflight spends nothing, so on
  /// a protected path it loses its query, on which a handler for all methods could act.
  [[nodiscard]] std::string_view admitted_target(std::string_view target) const;
  /// Whether the application must not get the request twice, whatever its method.
  [[nodiscard]] bool runs_once() const;

  /// For a permit that `needs_finish`: how much of the reply's body `finish` can use, or zero if
  /// none. Such a body must not be compressed, so the request's `Accept-Encoding` is to be dropped.
  [[nodiscard]] std::size_t wanted_reply_bytes() const;
  /// Finishes the permit with the outcome that each policy reads in the application's reply. `done`
  /// is called as an `AdmitCallback` is, and the client should not have the whole reply before.
  void finish(Permit& permit, const HttpResponse& response, std::function<void()> done) const;

  /// The reply for a refused `permit`, which may be a stored one, from a request with this `Origin`
  /// header, if it had one.
  [[nodiscard]] HttpReply refusal(const Permit& permit, std::string_view origin) const;
  /// Appends the lines that let a page of a listed origin read a reply of Sluice's own.
  void append_cors_headers(std::string_view origin, std::string& headers) const;
  /// Appends the lines ("Name: value\r\n") that an admitted request's reply should gain.
  void append_quota_headers(const Permit& permit, std::string_view origin,
                            std::string& headers) const;

  /// The reply that stands in for `cause`, if the policy has one for its `trigger`. `cause` is the
  /// permit's own rejection, or what went wrong once the request was admitted.
  [[nodiscard]] std::optional<HttpReply> fallback(const HttpRequest& request, const Permit& permit,
                                                  const Rejection& cause) const;
  /// How much of the reply's body `remember` can use, or zero if it need not be called.
  [[nodiscard]] std::size_t remembered_reply_bytes() const;
  /// Shows the application's reply to the fallback, which may keep it as the last good one.
  void remember(const HttpRequest& request, const Permit& permit,
                const HttpResponse& response) const;

  /// That of the most specific policy that has one, or else the rule file's, if any. Its `url` is
  /// never empty, and it lives as long as the route.
  [[nodiscard]] const Upstream* upstream() const;
  /// The breaker and retry budget of `upstream`, which all its requests share, or null if it has
  /// neither. It lives as long as the route.
  [[nodiscard]] const Outbound* outbound() const;
  /// Whether the peer is one of `trusted_proxies`.
  [[nodiscard]] bool from_trusted_proxy() const;

 private:
  friend struct detail::RouteAccess;
  friend class Checkpoint;
  friend class Engine;
  struct Impl;
  explicit Route(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

/// Appends the lines that tell an upstream about a permit: `Sluice-Fence`, `Sluice-App` and
/// `Sluice-Dry-Run`, each if there is something to tell.
void append_permit_headers(const Permit& permit, std::string& headers);

/// The request headers that valid `rules` name: in keys, lists, signatures and the user's source.
[[nodiscard]] std::vector<std::string> headers_named_by(const Rules& rules);

/// An `application/problem+json` reply, for a request too broken to have a route.
[[nodiscard]] HttpReply problem_reply(int status, std::string_view detail);

}  // namespace sluice
