#include "simulation/node.hpp"

#include <array>
#include <chrono>
#include <utility>

namespace sluice::simulation {

Machine::Machine(World& world, int node)
    : world_(world), node_(node), uptime_(world.dice.between(10 * second, 1'000'000 * second)) {}

Duration Machine::steady() const { return std::chrono::microseconds(uptime_ + world_.now()); }

Duration Machine::wall() const {
  return std::chrono::microseconds(first_date + skew + world_.now());
}

void Machine::call_at(Micros time, std::function<void()> work) {
  world_.at(time - uptime_, node_, std::move(work));
}

void Machine::repeat(Duration shortest, Duration longest,
                     std::weak_ptr<const std::function<void()>> work) {
  upkeep_.push_back({to_micros(shortest), to_micros(longest), std::move(work)});
  schedule_upkeep(upkeep_.size() - 1);
}

void Machine::schedule_upkeep(std::size_t index) {
  const Micros rest = world_.dice.between(upkeep_[index].shortest, upkeep_[index].longest);
  world_.at(world_.now() + rest, node_, [this, index] {
    const auto work = upkeep_[index].work.lock();
    if (!work || is_idle_) return;
    world_.cause = none;
    schedule_upkeep(index);
    (*work)();
  });
}

void Machine::do_all_upkeep() {
  for (const Upkeep& upkeep : upkeep_) {
    if (const auto work = upkeep.work.lock()) (*work)();
  }
}

void Machine::hosting(const std::function<void()>& make) {
  const std::unique_ptr<Host, void (*)(Host*)> hosted(current = this,
                                                      [](Host*) { current = nullptr; });
  make();
}

Node::Node(World& world, Server& server, const Sabotage& sabotage, int node, int version,
           std::function<void(int)> answered)
    : world_(world),
      node_(node),
      version_(version),
      answered_(std::move(answered)),
      machine_(std::make_shared<Machine>(world, node)) {
  if (world.scenario().is_shared) {
    link_ = server.connect(node);
    machine_->remote = sabotage.link ? sabotage.link(link_) : link_;
  }
  machine_->hosting([&] {
    engine_.emplace(EngineOptions{.store = {.max_keys = world.scenario().max_keys},
                                  .clock = machine_,
                                  .log = [](LogLevel, std::string_view) {}});
  });
  load();
}

void Node::load() {
  machine_->hosting([&] { engine_->load(world_.scenario().versions[version_]); });
}

void Node::reload() {
  version_ = 1 - version_;
  world_.history.first_reload = std::min(world_.history.first_reload, world_.now());
  world_.tell("node {} loads version {}", node_, version_);
  load();
}

void Node::crash() {
  world_.tell("node {} crashes and starts again", node_);
  link_->cut_until(never);
  machine_->stop_upkeep();
  for (auto& [number, permit] : std::exchange(working_, {})) {
    world_.history.requests[number].ended = world_.moment();
    permit.finish(Outcome::unknown, {}, [this, ended = number] { note_landing(ended); });
  }
  engine_.reset();
}

void Node::ask(int number, const HttpRequest& http) {
  engine_->route(http).admit(
      http, [this, number](Permit permit) { take_answer(number, std::move(permit)); });
  if (world_.scenario().max_keys < default_max_keys)
    world_.history.most_keys = std::max(world_.history.most_keys, keys());
}

void Node::take_answer(int number, Permit permit) {
  Request& request = world_.history.requests[number];
  ++request.answers;
  request.turn = ++world_.answers;
  request.answered = request.ended = world_.moment();
  request.skew_answered = machine_->skew;
  note_landing(number);
  if (world_.cause != none) world_.history.messages[world_.cause].ends_a_call = true;
  if (!engine_) return permit.finish(Outcome::unknown, {}, [] {});
  if (world_.cause != none) request.basis = world_.history.messages[world_.cause].told;
  // A refusal that memory made may be followed by a ban that the store took.
  if (world_.cause != none && !permit && permit.rejection().reason == Reason::limited) {
    const int before = world_.history.messages[world_.cause].cause;
    if (before != none && world_.history.messages[before].told == Basis::failure)
      request.basis = Basis::failure;
  }
  const char* const aside = request.basis == Basis::failure ? " (the store failed)" : "";
  if (!permit) {
    const Rejection& rejection = permit.rejection();
    request.status = rejection.status();
    request.retry_after = to_micros(rejection.retry_after);
    request.refusing_limit = rejection.limit;
    world_.tell("r{} gets {} {}, retry after {}{}", number, request.status, rejection.limit,
                World::Seconds{request.retry_after}, aside);
    return answered_(number);
  }
  request.status = 200;
  request.fence = permit.fence();
  request.ended = {};
  world_.tell("r{} is admitted, fence {}{}", number, request.fence, aside);
  working_.emplace(number, std::move(permit));
  if (request.fence != 0) watch_lease(number);
  const Micros work = world_.dice.between<Micros>(0, world_.scenario().longest_work);
  world_.at(world_.now() + work - work % world_.scenario().grid, node_,
            [this, number] { end_work(number); });
}

void Node::watch_lease(int number) {
  const auto found = working_.find(number);
  if (found == working_.end() || found->second.lost()) return;
  Micros& until = world_.history.requests[number].believed_until;
  until = std::max(until, world_.now() + to_micros(found->second.held_for()));
  world_.tell("r{} may hold its lock until {}", number, World::Seconds{until});
  world_.at(until, node_, [this, number] { watch_lease(number); });
}

void Node::end_work(int number) {
  auto working = working_.extract(number);
  if (!working) return;
  Dice& dice = world_.dice;
  const Outcome outcome =
      dice.percent(world_.scenario().unstarted)
          ? Outcome::not_started
          : dice.one_of({Outcome::success, Outcome::success, Outcome::failure, Outcome::unknown});
  Request& request = world_.history.requests[number];
  request.outcome = outcome;
  request.ended = world_.moment();
  request.believed_until =
      working.mapped().lost() ? std::min(request.believed_until, world_.now()) : world_.now();
  constexpr std::array names{"a success", "a failure", "unknown", "not started"};
  world_.tell("r{} ends as {}", number, names[static_cast<std::size_t>(outcome)]);
  world_.cause = none;
  working.mapped().finish(outcome, {}, [this, number] { note_landing(number); });
}

void Node::note_landing(int number) {
  world_.history.requests[number].landed =
      std::max(world_.now(), link_ ? link_->last_landing() : 0);
}

}  // namespace sluice::simulation
