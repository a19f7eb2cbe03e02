#include "simulation/network.hpp"

#include <array>
#include <chrono>
#include <utility>

#include "store/memory/memory_store.hpp"

namespace sluice::simulation {
namespace {

using detail::Action;
using detail::Group;
using detail::GroupStatus;

class StoreClock final : public Clock {
 public:
  explicit StoreClock(const World& world) : world_(world) {}

  [[nodiscard]] Duration steady() const override { return wall(); }
  [[nodiscard]] Duration wall() const override {
    return std::chrono::microseconds(first_date + world_.store_time());
  }

 private:
  const World& world_;
};

std::string describe_group(const Group& group) {
  constexpr std::array actions{"spend", "look", "refund", "clear", "strike", "renew"};
  std::string text = actions.at(static_cast<std::size_t>(group.action));
  for (const detail::Charge& charge : group.charges) {
    const detail::MeterSpec& spec = charge.meter->spec();
    text += fmt::format(" [{} of {}{}{} for \"{}\"]", charge.cost, spec.identity,
                        spec.aspect.empty() ? "" : "'s ", spec.aspect, group.view(charge.subject));
  }
  for (const detail::Claim& claim : group.claims)
    text += fmt::format(" [{} for {}]", group.view(claim.key), in_seconds(claim.lifetime));
  return text;
}

}  // namespace

std::shared_ptr<Group> copy_of(const Group& group) {
  auto copy = std::make_shared<Group>();
  copy->action = group.action;
  copy->charges = group.charges;
  copy->claims = group.claims;
  copy->text.append(group.text);
  return copy;
}

Server::Server(World& world, const Sabotage& sabotage)
    : world_(world),
      store_(std::make_shared<detail::MemoryStore>(world.scenario().max_keys,
                                                   std::make_shared<StoreClock>(world))) {
  if (sabotage.store) store_ = sabotage.store(store_);
}

std::shared_ptr<const detail::Meter> Server::meter(detail::MeterSpec spec) {
  auto meter = store_->meter(std::move(spec));
  prepared_.push_back(meter);
  return meter;
}

std::shared_ptr<const detail::ClaimSpace> Server::space(detail::ClaimSpec spec) {
  auto space = store_->space(std::move(spec));
  prepared_.push_back(space);
  return space;
}

std::shared_ptr<Link> Server::connect(int node) {
  return links_.emplace_back(std::make_shared<Link>(world_, *this, node));
}

void Server::execute(Group& group, int message) {
  store_->settle(group, [] {});
  world_.history.messages[message].ran = world_.now();
  world_.history.most_keys = std::max(world_.history.most_keys, keys());
  world_.tell("    the store runs m{}: {}", message,
              group.status == GroupStatus::applied   ? "applied"
              : group.status == GroupStatus::refused ? "refused"
                                                     : "no room");
  if (group.action != Action::refund) return;
  for (const detail::Claim& claim : group.claims) {
    if (!claim.fits) continue;
    for (const auto& link : links_) link->announce_release(group.view(claim.key));
  }
}

int Link::record(const Group& group) {
  const auto number = static_cast<int>(world_.history.messages.size());
  Message& message = world_.history.messages.emplace_back();
  message.cause = world_.cause;
  message.sent = world_.now();
  // Calls that wait for one lock wake each other, and only their owners tell them apart.
  const bool names_call = group.action == Action::spend && !group.claims.empty();
  const std::uint64_t call =
      Dice(names_call ? group.claims.front().owner : 0).bits() + static_cast<int>(group.action);
  const auto note = [&](const void* table, detail::TextRange key) {
    message.writes.push_back(Dice(call ^ std::hash<const void*>()(table)).bits() ^
                             std::hash<std::string_view>()(group.view(key)));
  };
  for (const detail::Charge& charge : group.charges) {
    // A limit that is unloaded gives its leases back, which looks like the refund before it.
    if (group.action != Action::refund || charge.meter->spec().sync == 0)
      note(charge.meter, charge.subject);
  }
  if (names_call) note(group.claims.front().space, group.claims.front().key);
  if (world_.narrates())
    world_.tell("  node {} sends m{}: {}", node_, number, describe_group(group));
  return number;
}

bool Link::try_execute(Group& group) {
  if (!is_down()) return false;
  world_.cause = record(group);
  world_.history.messages.back().told = Basis::failure;
  world_.tell("    m{} is not sent, as the link is down", world_.cause);
  world_.count(Fault::not_sent);
  group.status = GroupStatus::not_sent;
  return true;
}

void Link::submit(Group& group, std::function<void()> done) {
  if (try_execute(group)) return done();
  const int message = record(group);
  Dice& dice = world_.dice;
  // A process may be stopped between deciding to send and sending.
  const bool stalls = world_.scenario().has_pauses && dice.between(0, 199) == 0;
  const Micros departure = stalls ? world_.pause(node_) : world_.now();
  if (!dice.percent(world_.scenario().message_faults)) {
    last_arrival_ = std::max(last_arrival_, departure + latency());
    last_answer_ = std::max(last_answer_, last_arrival_ + latency());
    return deliver(group, message, last_arrival_, last_answer_, std::move(done));
  }
  const Fault fault =
      dice.one_of({Fault::delayed, Fault::overtaken, Fault::not_sent, Fault::dropped,
                   Fault::unanswered, Fault::applied_after_timeout});
  world_.count(fault);
  world_.tell("    m{} joins the {}", message, fault_names[static_cast<std::size_t>(fault)]);
  if (fault > Fault::overtaken) return lose(group, message, fault, departure, std::move(done));
  Micros arrival = std::max(last_arrival_, departure + dice.between<Micros>(0, store_timeout));
  Micros answer = std::max({last_answer_, arrival, departure + store_timeout});
  if (fault == Fault::delayed) std::tie(last_arrival_, last_answer_) = std::pair(arrival, answer);
  deliver(group, message, arrival, answer, std::move(done));
}

void Link::deliver(Group& group, int message, Micros arrival, Micros answer,
                   std::function<void()> done) {
  last_landing_ = std::max(last_landing_, arrival);
  const int cause = std::exchange(world_.cause, message);
  world_.at(arrival, none, [this, &group, message] {
    server_.execute(group, message);
    if (group.status != GroupStatus::overloaded) return;
    world_.history.messages[message].told = Basis::full_store;
    world_.count(Fault::no_room);
  });
  world_.at(answer, node_, std::move(done));
  world_.cause = cause;
}

void Link::lose(Group& group, int message, Fault fault, Micros departure,
                std::function<void()> done) {
  if (fault >= Fault::unanswered) {
    const Micros late =
        fault == Fault::unanswered ? latency() : world_.dice.between(store_timeout, 2 * second);
    const Micros arrival = std::max(last_arrival_, departure + late);
    last_landing_ = std::max(last_landing_, arrival);
    world_.at(arrival, none,
              [this, copy = copy_of(group), message] { server_.execute(*copy, message); });
  }
  Message& noted = world_.history.messages[message];
  noted.told = Basis::failure;
  noted.is_in_doubt = fault != Fault::not_sent;
  group.status = noted.is_in_doubt ? GroupStatus::unknown : GroupStatus::not_sent;
  const int cause = std::exchange(world_.cause, message);
  world_.at(departure + world_.dice.between<Micros>(0, store_timeout), node_, std::move(done));
  world_.cause = cause;
}

void Link::watch(const detail::ClaimSpace& /*space*/, std::string_view key,
                 std::function<void()> wake) {
  watches_.erase(std::string(key));
  if (!wake) return;
  watches_.emplace(key, std::move(wake));
  announce_release(key);
}

void Link::announce_release(std::string_view key) {
  const auto found = watches_.find(key);
  if (found == watches_.end() || is_down()) return;
  const int cause = std::exchange(world_.cause, none);
  world_.at(world_.now() + latency(), node_, found->second);
  world_.cause = cause;
}

}  // namespace sluice::simulation
