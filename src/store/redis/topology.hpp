#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "store/redis/link.hpp"
#include "store/redis/settings.hpp"
#include "thread/event_loop.hpp"

namespace sluice::detail::redis {

/// The server in "MOVED 3999 host:6381", whose host may be empty or an IPv6 address.
[[nodiscard]] Endpoint redirection_target(std::string_view error, const Endpoint& source);

/// Knows which server holds each hash slot: the one that was configured, the primary that Sentinels
/// name, or a cluster's owner. Whether a server is part of a cluster is learnt from the server.
class Topology {
 public:
  /// `changed` is called from the loop whenever `owner`, `searching` or a link's state may have
  /// changed.
  Topology(EventLoop& loop, const Settings& settings, std::function<void()> changed);

  [[nodiscard]] bool clustered() const { return !slots_.empty(); }
  /// Null while none is known.
  [[nodiscard]] const std::shared_ptr<Link>& owner(std::uint16_t slot) const {
    return clustered() ? slots_[slot] : primary_;
  }
  /// Every owner, once.
  [[nodiscard]] const std::vector<std::shared_ptr<Link>>& owners() const { return owners_; }
  /// Whether the first owners may be known at any moment.
  [[nodiscard]] bool searching() const { return search_.running(); }
  /// Why some slot has no server to ask; empty if all have, or may have at any moment.
  [[nodiscard]] std::string problem() const;

  /// The link to a server that a redirection names.
  std::shared_ptr<Link> link_to(const Endpoint& endpoint);
  /// Follows a `MOVED`.
  void move(std::uint16_t slot, const Endpoint& endpoint);

 private:
  using Links = std::map<Endpoint, std::shared_ptr<Link>>;

  std::shared_ptr<Link> find_or_add(Links& links, const Endpoint& endpoint, Link::Role role);
  void link_changed();
  /// Asks a Sentinel or a cluster node who the owners are, unless a question is open.
  void refresh();
  void ask(const Links& among, const std::string& request,
           void (Topology::*learn)(const Reply&, const Endpoint&));
  void learn_primary(const Reply& reply, const Endpoint& source);
  void learn_sentinels(const Reply& reply, const Endpoint& source);
  void learn_slots(const Reply& reply, const Endpoint& source);
  void list_owners();
  void drop_unused_links();
  void poll();

  EventLoop& loop_;
  const Settings& settings_;
  std::function<void()> changed_;
  Links sentinels_;
  Links servers_;
  std::shared_ptr<Link> primary_;
  /// Empty unless this is a cluster.
  std::vector<std::shared_ptr<Link>> slots_;
  std::vector<std::shared_ptr<Link>> owners_;
  bool has_gap_ = false;
  /// Why the last answer named no owner.
  std::string refusal_;
  bool asking_ = false;
  /// Which of the servers that can answer is asked.
  std::size_t informant_ = 0;
  unsigned polls_ = 0;
  Timer search_;
  Timer poll_;
};

}  // namespace sluice::detail::redis
