#include "simulation/simulation.hpp"

#include <chrono>
#include <cstdlib>
#include <deque>
#include <utility>

#include <sluice/signer.hpp>

#include "simulation/node.hpp"

namespace sluice::simulation {
namespace {

/// The callers of one run, and the faults that befall its nodes.
class Simulation {
 public:
  Simulation(std::uint64_t seed, const Sabotage& sabotage, bool narrates)
      : world_(seed, narrates),
        dice_(world_.dice),
        scenario_(world_.scenario()),
        sabotage_(sabotage),
        store_machine_(world_, none),
        running_(scenario_.nodes) {
    store_machine_.hosting([&] { server_.emplace(world_, sabotage); });
    for (int node = 0; node < scenario_.nodes; ++node) start(node, 0);
    if (const auto& signature = scenario_.versions[0].policies.at("main").signature)
      signer_.emplace(*signature, partner_secret);
    world_.history.requests.reserve(std::size_t{2} * scenario_.requests);
    world_.history.messages.reserve(std::size_t{2} * scenario_.requests);
  }

  History run() {
    world_.at(0, none, [this] { arrive(scenario_.requests); });
    while (world_.step()) {
    }
    world_.at(world_.now() + 3600 * second, none, [this] {
      (scenario_.is_shared ? store_machine_ : engine_on(0).machine()).do_all_upkeep();
      world_.history.keys_left = scenario_.is_shared ? server_->keys() : engine_on(0).keys();
    });
    world_.step();
    // Engines give their leases back as they go, which nobody is left to hear.
    for (int node = 0; scenario_.is_shared && node < scenario_.nodes; ++node)
      engine_on(node).cut_off_until(never);
    lives_.clear();
    return std::move(world_.history);
  }

 private:
  struct Signed {
    Question question;
    Micros at;
    std::vector<SignedHeader> headers;
  };

  Node& engine_on(int node) { return lives_[running_[node]]; }
  [[nodiscard]] Micros max_age() const {
    return to_micros(*scenario_.versions[0].policies.at("main").signature->max_age);
  }
  int any_node() { return dice_.between(0, scenario_.nodes - 1); }

  void start(int node, int version) {
    running_[node] = static_cast<int>(lives_.size());
    lives_.emplace_back(world_, *server_, sabotage_, node, version,
                        [this](int number) { consider_retry(number); });
  }

  void arrive(int left) {
    if (left == 0) {
      is_over_ = true;
      store_machine_.stop_upkeep();
      for (Node& life : lives_) life.machine().stop_upkeep();
      return;
    }
    if (dice_.percent(4)) cause_trouble();
    if (scenario_.max_keys < default_max_keys &&
        dice_.percent(scenario_.has_room_to_share ? 90 : 20))
      send({.is_flood = true, .account = dice_.between(0, 999)});
    const int caller = scenario_.callers - 1;
    Question question{.ip = dice_.between(0, caller),
                      .account = dice_.between(0, caller),
                      .order = dice_.between(0, caller)};
    if (!signed_.empty() && dice_.percent(25)) {
      const int newest = static_cast<int>(signed_.size()) - 1;
      question = signed_[dice_.between(std::max(newest - 8, 0), newest)].question;
    }
    send(question);
    // Bursts and silences, as a steady stream would never let a bucket fill or a key lapse.
    const int pace = dice_.between(0, 99);
    const Micros longest = scenario_.mean_gap * (pace < 25 ? 0 : pace < 98 ? 2 : 40);
    const Micros gap = dice_.between<Micros>(0, longest);
    world_.at(world_.now() + gap - gap % scenario_.grid, none, [this, left] { arrive(left - 1); });
  }

  void send(Question question, int retries = none) {
    int node = any_node();
    // A balancer soon avoids a node that does not answer.
    if (world_.is_paused(node)) node = any_node();
    world_.cause = none;
    if (!world_.is_paused(node)) return ask(node, question, retries);
    world_.at(world_.now(), node, [=, this] { ask(node, question, retries); });
  }

  void ask(int node, Question question, int retries) {
    const std::string target =
        fmt::format("/{}?account={}&order={}", question.is_flood ? "flood" : "main",
                    question.account, question.order);
    constexpr std::array peers{"203.0.113.1", "203.0.113.2", "203.0.113.3"};
    HttpRequest http{.method = "POST", .target = target, .peer = peers[question.ip]};
    std::vector<Field> headers;
    if (signer_ && !question.is_flood) {
      if (question.nonce == none) sign(question, http);
      for (const auto& [name, value] : signed_[question.nonce].headers)
        headers.push_back({name, value});
      http.headers = headers;
    }
    Node& engine = engine_on(node);
    const auto number = static_cast<int>(world_.history.requests.size());
    world_.history.requests.push_back({.question = question,
                                       .node = node,
                                       .life = running_[node],
                                       .version = engine.version(),
                                       .retries = retries,
                                       .asked = world_.moment(),
                                       .skew_asked = engine.machine().skew});
    if (world_.narrates()) {
      world_.tell("r{} asks node {} for {} from {}{}{}", number, node, target, http.peer,
                  question.nonce == none ? "" : fmt::format(", nonce {}", question.nonce),
                  retries == none ? "" : fmt::format(", retrying r{}", retries));
    }
    engine.ask(number, http);
  }

  void sign(Question& question, const HttpRequest& http) {
    question.nonce = static_cast<int>(signed_.size());
    const Micros at = world_.now() + dice_.one_of<Micros>({0, 0, -second, second});
    const Stamp stamp{std::chrono::microseconds(first_date + at),
                      fmt::format("{:010}", question.nonce)};
    signed_.push_back({question, at, signer_->sign({.http = &http}, stamp)});
    if (is_over_ || !dice_.percent(30)) return;
    // An eavesdropper's best chance is when the signature is about to go stale on some node.
    const Micros off = dice_.one_of({-1, -100, 1'000, 4'000}) * millisecond;
    world_.at(at + max_age() + off, none, [this, question] { send(question); });
  }

  void consider_retry(int number) {
    const Request& refused = world_.history.requests[number];
    if (refused.status != 429 || refused.retries != none || refused.question.is_flood ||
        !dice_.percent(20))
      return;
    Question question = refused.question;
    // A stale signature was held only to the limits on its address.
    if (signer_ &&
        std::abs(refused.asked.real + refused.skew_asked - signed_[question.nonce].at) > max_age())
      return;
    question.nonce = none;
    world_.at(world_.now() + refused.retry_after, none,
              [this, question, number] { send(question, number); });
  }

  void cause_trouble() {
    const int node = any_node();
    const Fault fault = dice_.one_of({Fault::outage, Fault::pause, Fault::crash, Fault::reload,
                                      Fault::store_step, Fault::node_step});
    const Micros longest = dice_.one_of({10, 300, 300, 2'000, 2'000, 40'000}) * millisecond;
    const Micros length = dice_.between<Micros>(1, longest);
    const Micros step = dice_.percent(50) ? length : -std::min(length, 4 * second);
    if (fault == Fault::outage && scenario_.has_outages)
      cut_off(dice_.one_of({node, none}), length);
    if (fault == Fault::pause && scenario_.has_pauses) world_.pause(node);
    if (fault == Fault::store_step && scenario_.has_store_steps) world_.step_store_clock(step);
    if (fault == Fault::node_step && scenario_.has_node_steps) {
      world_.count(fault);
      world_.tell("node {}'s date is now off by {}", node, World::Seconds{step});
      engine_on(node).machine().skew = step;
    }
    if (world_.is_paused(node)) return;
    if (fault == Fault::reload && scenario_.has_reloads) {
      world_.count(fault);
      engine_on(node).reload();
    }
    if (fault == Fault::crash && scenario_.has_crashes) {
      world_.count(fault);
      engine_on(node).crash();
      start(node, engine_on(node).version());
    }
  }

  void cut_off(int node, Micros length) {
    const Micros until = world_.now() + length;
    world_.count(Fault::outage);
    world_.history.troubles.push_back({Fault::outage, node, world_.now(), until});
    for (int each = 0; each < scenario_.nodes; ++each) {
      if (node != none && node != each) continue;
      world_.tell("node {} is cut off until {}", each, World::Seconds{until});
      engine_on(each).cut_off_until(until);
    }
  }

  World world_;
  Dice& dice_;
  const Scenario& scenario_;
  const Sabotage& sabotage_;
  Machine store_machine_;
  std::optional<Server> server_;
  /// Every engine that has run, and which of them runs on each node.
  std::deque<Node> lives_;
  std::vector<int> running_;
  std::optional<Signer> signer_;
  /// By nonce.
  std::deque<Signed> signed_;
  bool is_over_ = false;
};

}  // namespace

History simulate(std::uint64_t seed, const Sabotage& sabotage, bool narrates) {
  return Simulation(seed, sabotage, narrates).run();
}

std::string retell(const History& history, Micros from, Micros until) {
  std::string text = describe(history.scenario);
  for (const auto& [time, event] : history.story) {
    if (time >= from && time <= until) text += fmt::format("{:>12} {}\n", in_seconds(time), event);
  }
  return text;
}

std::string report(std::uint64_t seed, const Promise& promise, const Violation& violation,
                   const Sabotage& sabotage) {
  return fmt::format(
      "{}Seed {} breaks \"{}\": {}.\nReplay it with: build/release/bin/simulate --replay {}\n",
      retell(simulate(seed, sabotage, true), violation.from, violation.until), seed, promise.name,
      violation.what, seed);
}

}  // namespace sluice::simulation
