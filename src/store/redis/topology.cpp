#include "store/redis/topology.hpp"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <utility>

#include <fmt/format.h>

#include "store/redis/keys.hpp"

namespace sluice::detail::redis {
namespace {

using namespace std::chrono_literals;

/// Sentinels are asked this often, as a primary that they replace goes on answering.
constexpr Duration poll_period = 250ms;
/// A healthy cluster redirects, so its map and the list of Sentinels are read only every so many
/// polls.
constexpr unsigned slow_polls = 20;
/// Sentinels never forget one that has left, so no more than this many are followed.
constexpr std::size_t max_sentinels = 16;

std::string describe(const Link& link) {
  return fmt::format("{}: {}", link.endpoint().text(), link.cause());
}

bool is_down(const std::shared_ptr<Link>& link) { return link->state() == Link::State::down; }

Endpoint endpoint_of(const Reply& host, const Reply& port) {
  return {std::string(host.text()), static_cast<int>(port.number())};
}

}  // namespace

Endpoint redirection_target(std::string_view error, const Endpoint& source) {
  const std::string_view address = error.substr(error.rfind(' ') + 1);
  const std::size_t colon = std::min(address.rfind(':'), address.size());
  Endpoint target{colon == 0 ? source.host : std::string(address.substr(0, colon)), source.port};
  if (colon < address.size())
    std::from_chars(address.begin() + colon + 1, address.end(), target.port);
  return target;
}

Topology::Topology(EventLoop& loop, const Settings& settings, std::function<void()> changed)
    : loop_(loop), settings_(settings), changed_(std::move(changed)), search_(loop), poll_(loop) {
  for (const Endpoint& seed : settings.seeds) {
    settings.sentinel.empty() ? link_to(seed) : find_or_add(sentinels_, seed, Link::Role::sentinel);
  }
  search_.start(settings.timeout, [this] { changed_(); });
  poll();
}

std::string Topology::problem() const {
  if (const auto down = std::ranges::find_if(owners_, is_down); down != owners_.end())
    return describe(**down);
  if (has_gap_) return "some of the cluster's slots have no server";
  if (!owners_.empty() || searching()) return {};
  if (!refusal_.empty()) return refusal_;
  const Links& seeds = sentinels_.empty() ? servers_ : sentinels_;
  for (const Endpoint& seed : settings_.seeds) {
    if (is_down(seeds.at(seed))) return describe(*seeds.at(seed));
  }
  return fmt::format("{}: no primary is known yet", settings_.seeds.front().text());
}

std::shared_ptr<Link> Topology::link_to(const Endpoint& endpoint) {
  return find_or_add(servers_, endpoint, Link::Role::data);
}

std::shared_ptr<Link> Topology::find_or_add(Links& links, const Endpoint& endpoint,
                                            Link::Role role) {
  std::shared_ptr<Link>& link = links[endpoint];
  if (!link)
    link = std::make_shared<Link>(loop_, settings_, endpoint, role, [this] { link_changed(); });
  return link;
}

void Topology::move(std::uint16_t slot, const Endpoint& endpoint) {
  if (!clustered()) return;
  slots_[slot] = link_to(endpoint);
  refresh();
}

void Topology::link_changed() {
  if (sentinels_.empty() && owners_.empty()) {
    const std::shared_ptr<Link>& first = servers_.at(settings_.seeds.front());
    if (first->is_up() && !first->server().clustered) {
      primary_ = first;
      list_owners();
    }
  }
  const auto gave_up = [](const auto& entry) { return is_down(entry.second); };
  if (std::ranges::all_of(sentinels_.empty() ? servers_ : sentinels_, gave_up)) search_.cancel();
  if (owners_.empty()) refresh();
  changed_();
}

void Topology::poll() {
  poll_.start(poll_period, [this] { poll(); });
  drop_unused_links();
  const bool is_slow_poll = polls_++ % slow_polls == 1;
  const bool in_trouble = !problem().empty();
  // The one that was asked may be cut off from the others, and behind the times.
  if (in_trouble) ++informant_;
  if (is_slow_poll && !sentinels_.empty()) {
    ask(sentinels_, command({"SENTINEL", "SENTINELS", settings_.sentinel}),
        &Topology::learn_sentinels);
  } else if (is_slow_poll || in_trouble || !sentinels_.empty()) {
    refresh();
  }
}

void Topology::refresh() {
  if (!sentinels_.empty()) {
    ask(sentinels_, command({"SENTINEL", "GET-MASTER-ADDR-BY-NAME", settings_.sentinel}),
        &Topology::learn_primary);
  } else if (!primary_) {
    ask(servers_, command({"CLUSTER", "SLOTS"}), &Topology::learn_slots);
  }
}

void Topology::ask(const Links& among, const std::string& request,
                   void (Topology::*learn)(const Reply&, const Endpoint&)) {
  std::vector<Link*> able;
  for (const auto& [endpoint, link] : among) {
    if (link->is_up() && (&among == &sentinels_ || link->server().clustered))
      able.push_back(link.get());
  }
  if (asking_ || able.empty()) return;
  asking_ = true;
  Link& link = *able[informant_ % able.size()];
  link.connection().send(request, [this, learn, source = link.endpoint()](const Reply* reply) {
    asking_ = false;
    if (reply != nullptr) (this->*learn)(*reply, source);
  });
}

void Topology::learn_primary(const Reply& reply, const Endpoint& source) {
  if (reply.size() != 2) {
    refusal_ = reply.is_error() ? fmt::format("{}: {}", source.text(), reply.text())
                                : fmt::format("{}: it watches no primary named {}", source.text(),
                                              settings_.sentinel);
    return;
  }
  const Endpoint named = endpoint_of(reply[0], reply[1]);
  if (primary_ && primary_->endpoint() == named) return;
  primary_ = link_to(named);
  list_owners();
  changed_();
}

void Topology::learn_sentinels(const Reply& reply, const Endpoint& /*source*/) {
  for (std::size_t i = 0; i < reply.size() && sentinels_.size() < max_sentinels; ++i) {
    find_or_add(sentinels_, endpoint_of(reply[i].member("ip"), reply[i].member("port")),
                Link::Role::sentinel);
  }
}

void Topology::learn_slots(const Reply& reply, const Endpoint& source) {
  if (reply.size() == 0) {
    refusal_ = fmt::format("{}: {}", source.text(),
                           reply.is_error() ? reply.text() : "the cluster has no slots");
    return;
  }
  std::vector<std::shared_ptr<Link>> slots(slot_count);
  for (std::size_t i = 0; i < reply.size(); ++i) {
    const Reply range = reply[i];
    Endpoint endpoint = endpoint_of(range[2][0], range[2][1]);
    if (endpoint.host.empty()) endpoint.host = source.host;
    const auto slot_at = [&](std::int64_t slot) {
      return slots.begin() + std::clamp<std::int64_t>(slot, 0, slot_count);
    };
    if (range[0].number() <= range[1].number()) {
      std::fill(slot_at(range[0].number()), slot_at(range[1].number() + 1), link_to(endpoint));
    }
  }
  slots_ = std::move(slots);
  list_owners();
  changed_();
}

void Topology::list_owners() {
  owners_ = clustered() ? slots_ : std::vector{primary_};
  owners_.erase(std::unique(owners_.begin(), owners_.end()), owners_.end());
  std::ranges::sort(owners_);
  owners_.erase(std::unique(owners_.begin(), owners_.end()), owners_.end());
  has_gap_ = std::erase(owners_, nullptr) > 0;
  search_.cancel();
}

void Topology::drop_unused_links() {
  // Seeds stay, as the way back into a cluster whose every known owner has gone.
  std::erase_if(servers_, [&](const auto& entry) {
    return entry.second.use_count() == 1 &&
           std::ranges::find(settings_.seeds, entry.first) == settings_.seeds.end();
  });
}

}  // namespace sluice::detail::redis
