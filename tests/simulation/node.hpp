#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include <sluice/engine.hpp>

#include "simulation/network.hpp"
#include "simulation/world.hpp"
#include "thread/host.hpp"

namespace sluice::simulation {

/// Gives one machine the world's time and chance.
class Machine final : public detail::Host, public Clock {
 public:
  /// `node` is `none` for the store's.
  Machine(World& world, int node);

  [[nodiscard]] Duration steady() const override;
  [[nodiscard]] Duration wall() const override;
  void call_at(Micros time, std::function<void()> work) override;
  void repeat(Duration shortest, Duration longest,
              std::weak_ptr<const std::function<void()>> work) override;
  std::uint64_t random() override { return world_.dice.bits(); }
  std::shared_ptr<detail::Store> remote_store() override { return std::move(remote); }

  /// Calls `make` with this as the thread's host.
  void hosting(const std::function<void()>& make);
  /// Ends the repeating of upkeep, so that the world can come to rest.
  void stop_upkeep() { is_idle_ = true; }
  void do_all_upkeep();

  /// How far its date is ahead of the true one.
  Micros skew = 0;
  std::shared_ptr<detail::Store> remote;

 private:
  struct Upkeep {
    Micros shortest;
    Micros longest;
    std::weak_ptr<const std::function<void()>> work;
  };

  void schedule_upkeep(std::size_t index);

  World& world_;
  int node_;
  /// What its steady clock read when the world began.
  Micros uptime_;
  std::vector<Upkeep> upkeep_;
  bool is_idle_ = false;
};

/// One engine from its start to its crash, and the application that works under its permits.
class Node {
 public:
  /// `answered` is told the number of each request that a caller hears the answer to.
  Node(World& world, Server& server, const Sabotage& sabotage, int node, int version,
       std::function<void(int)> answered);

  /// Decides the request of this number in the history.
  void ask(int number, const HttpRequest& http);
  void reload();
  /// From now on the store and the callers hear nothing of it. It runs down unheard.
  void crash();
  void cut_off_until(Micros time) { link_->cut_until(time); }

  [[nodiscard]] int version() const { return version_; }
  [[nodiscard]] Machine& machine() { return *machine_; }
  [[nodiscard]] std::size_t keys() const { return engine_->stats().keys; }

 private:
  void load();
  void take_answer(int number, Permit permit);
  /// Asks the permit how long its lock is good for, again and again as a careful holder would.
  void watch_lease(int number);
  void end_work(int number);
  void note_landing(int number);

  World& world_;
  int node_;
  int version_;
  std::function<void(int)> answered_;
  std::shared_ptr<Machine> machine_;
  /// Null for a lone engine.
  std::shared_ptr<Link> link_;
  /// Unset once it has crashed.
  std::optional<Engine> engine_;
  std::map<int, Permit> working_;
};

}  // namespace sluice::simulation
