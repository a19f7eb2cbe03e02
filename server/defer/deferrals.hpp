#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <sluice/defer.hpp>
#include <sluice/route.hpp>
#include <sluice/rules.hpp>

namespace sluice::server {

struct SharedContext;

/// The proxy's side of `defer`: it answers 202, tells each id's state, and has the backlogs
/// delivered to the upstream. Thread-safe.
class Deferrals {
 public:
  /// Called as an `AdmitCallback` is. If there is a reply, the permit is a refusal, and the reply
  /// is sent in its place.
  using Done = std::function<void(Permit, std::optional<HttpReply>)>;

  Deferrals(SharedContext& shared, const Rules& rules);
  /// Cuts off the deliveries under way.
  ~Deferrals();

  /// Whether the request is for `admit` rather than for the route alone.
  [[nodiscard]] bool concerns(const Route& route, const HttpRequest& request);
  /// `head` is the request's, as it arrived.
  void admit(Route& route, const HttpRequest& request, std::string_view head, Done done);

  /// Begins no more deliveries.
  void drain();
  [[nodiscard]] bool finished() const;

 private:
  [[nodiscard]] Deferrer* covering(const Route& route, const HttpRequest& request);
  void report(const std::string& id, const Done& done);

  std::atomic<bool> abandoned_ = false;
  std::deque<Deferrer> deferrers_;
  /// Lets a late answer of the engine know that the deferrers are gone.
  struct Presence;
  std::shared_ptr<Presence> presence_;
};

}  // namespace sluice::server
