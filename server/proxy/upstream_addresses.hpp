#pragma once

#include <functional>
#include <string>
#include <vector>

#include <sluice/rules.hpp>

#include "net/endpoint.hpp"
#include "net/event_loop.hpp"

namespace sluice::server {

struct WorkerContext;

/// Where one upstream is, for one loop. A name is looked up on another thread, again and again
/// while the proxy runs; the last answer stands while lookups fail.
class UpstreamAddresses {
 public:
  /// Has a task scheduled when the first lookup ends.
  struct Waiter : ListMember {
    Task* task = nullptr;
  };

  /// `context` must last until the loop stops, and so must this while it `is_looking_up`.
  UpstreamAddresses(WorkerContext& context, HostPort where);

  /// False, and `waiter` is enlisted, while the first lookup is under way.
  bool ready(Waiter& waiter);
  /// The one that last worked comes first. Empty if the name has never resolved.
  [[nodiscard]] const std::vector<Endpoint>& endpoints() const { return endpoints_; }
  [[nodiscard]] bool contains(const Endpoint& endpoint) const;
  /// Why the last lookup failed.
  [[nodiscard]] const std::string& failure() const { return failure_; }

  [[nodiscard]] bool is_looking_up() const { return looking_up_; }

  void prefer(const Endpoint& endpoint);
  /// No address worked, so the name should be looked up again soon.
  void doubt() { doubted_ = true; }
  void refresh_if_due();

 private:
  void look_up();
  void store(std::vector<Endpoint> found, std::string failure);

  WorkerContext& context_;
  HostPort where_;
  bool numeric_;
  std::vector<Endpoint> endpoints_;
  std::string failure_;
  Duration looked_up_at_{};
  bool looking_up_ = false;
  bool doubted_ = false;
  LinkedList<Waiter> waiters_;
};

}  // namespace sluice::server
