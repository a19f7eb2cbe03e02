#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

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

  explicit Deferrals(SharedContext& shared);
  /// Cuts off the deliveries under way.
  ~Deferrals();

  /// For the rules that the engine has just loaded. The backlog of a policy that no longer defers
  /// is still delivered.
  void follow(const Rules& rules);

  /// Whether the request is for `admit` rather than for the route alone.
  [[nodiscard]] bool concerns(const Route& route, const HttpRequest& request);
  /// `head` is the request's, as it arrived.
  void admit(Route& route, const HttpRequest& request, std::string_view head, Done done);

  /// Begins no more deliveries.
  void drain();
  [[nodiscard]] bool finished() const;

 private:
  struct Backlog {
    std::string policy;
    Defer settings;
    std::shared_ptr<Deferrer> deferrer;
  };

  [[nodiscard]] std::shared_ptr<Deferrer> covering(const Route& route, const HttpRequest& request);
  void report(const std::string& id, const Done& done);

  SharedContext& shared_;
  std::atomic<bool> abandoned_ = false;
  std::atomic<bool> has_backlogs_ = false;
  mutable std::mutex mutex_;
  bool draining_ = false;
  std::vector<Backlog> backlogs_;
  /// Replaced at a reload, and finishing what they had begun.
  std::vector<std::shared_ptr<Deferrer>> retired_;
  /// Lets a late answer of the engine know that the deferrers are gone.
  struct Presence;
  std::shared_ptr<Presence> presence_;
};

}  // namespace sluice::server
