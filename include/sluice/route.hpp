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
  /// The refusal for a needed body of at least `bytes`, if that is over `max_body`. Lets a server
  /// refuse before it has read the body.
  [[nodiscard]] std::optional<Rejection> check_body_size(std::size_t bytes) const;

  /// Decides the request, and blocks while that needs the network.
  Permit admit(const HttpRequest& request);
  /// Decides the request without blocking. `request` is borrowed only until this returns.
  void admit(const HttpRequest& request, AdmitCallback done);
  /// Reads the request as `admit` would, and spends nothing.
  [[nodiscard]] Explanation explain(const HttpRequest& request);

  /// For a permit that `needs_finish`: how much of the reply's body `finish` can use, or zero if
  /// none. Such a body must not be compressed, so the request's `Accept-Encoding` is to be dropped.
  [[nodiscard]] std::size_t wanted_reply_bytes() const;
  /// Finishes the permit with the outcome that each policy reads in the application's reply. `done`
  /// is called as an `AdmitCallback` is, and the client should not have the whole reply before.
  void finish(Permit& permit, const HttpResponse& response, std::function<void()> done) const;

  /// The reply for a refused `permit`, which may be a stored one, from a request with this `Origin`
  /// header, if it had one.
  [[nodiscard]] HttpReply refusal(const Permit& permit, std::string_view origin) const;
  /// Appends the lines ("Name: value\r\n") that an admitted request's reply should gain.
  void append_quota_headers(const Permit& permit, std::string_view origin,
                            std::string& headers) const;

  /// That of the most specific policy that has one, or else the rule file's, if any. Its `url` is
  /// never empty, and it lives as long as the route.
  [[nodiscard]] const Upstream* upstream() const;
  /// Whether the peer is one of `trusted_proxies`.
  [[nodiscard]] bool from_trusted_proxy() const;

 private:
  friend class Engine;
  struct Impl;
  explicit Route(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

/// An `application/problem+json` reply, for a request too broken to have a route.
[[nodiscard]] HttpReply problem_reply(int status, std::string_view detail);

}  // namespace sluice
