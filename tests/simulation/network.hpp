#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "simulation/world.hpp"
#include "store/store.hpp"

namespace sluice::simulation {

class Link;

/// Where a test may plant a bug: each wraps a store in one of its own.
struct Sabotage {
  using Wrap = std::function<std::shared_ptr<detail::Store>(std::shared_ptr<detail::Store>)>;

  /// Around the store itself, which answers at once.
  Wrap store{};
  /// Around each engine's end of the network.
  Wrap link{};
};

/// Plays Redis, with a memory store on the store's clock.
class Server {
 public:
  Server(World& world, const Sabotage& sabotage);

  /// These last as long as the server, as a message may outlive the engine that sent it.
  [[nodiscard]] std::shared_ptr<const detail::Meter> meter(detail::MeterSpec spec);
  [[nodiscard]] std::shared_ptr<const detail::ClaimSpace> space(detail::ClaimSpec spec);
  [[nodiscard]] std::shared_ptr<Link> connect(int node);
  void execute(detail::Group& group, int message);
  [[nodiscard]] std::size_t keys() const { return store_->stats().keys; }

 private:
  World& world_;
  std::shared_ptr<detail::Store> store_;
  std::vector<std::shared_ptr<const void>> prepared_;
  std::vector<std::shared_ptr<Link>> links_;
};

/// One engine's connection. As with Redis, its messages run in order, but for one that is
/// redirected, and one that has timed out may still run after later ones.
class Link final : public detail::Store {
 public:
  Link(World& world, Server& server, int node) : world_(world), server_(server), node_(node) {}

  std::shared_ptr<const detail::Meter> meter(detail::MeterSpec spec) override {
    return server_.meter(std::move(spec));
  }
  std::shared_ptr<const detail::ClaimSpace> space(detail::ClaimSpec spec) override {
    return server_.space(std::move(spec));
  }
  bool try_execute(detail::Group& group) override;
  void submit(detail::Group& group, std::function<void()> done) override;
  void watch(const detail::ClaimSpace& space, std::string_view key,
             std::function<void()> wake) override;
  [[nodiscard]] StoreStats stats() const override { return {.healthy = !is_down()}; }

  void cut_until(Micros time) { down_until_ = std::max(down_until_, time); }
  void announce_release(std::string_view key);
  /// By when all that it has sent will have run, if it ever does.
  [[nodiscard]] Micros last_landing() const { return last_landing_; }

 private:
  [[nodiscard]] bool is_down() const { return world_.now() < down_until_; }
  [[nodiscard]] Micros latency() {
    return world_.dice.between<Micros>(0, world_.scenario().latency);
  }
  /// Adds it to the history, and returns its number there.
  int record(const detail::Group& group);
  void deliver(detail::Group& group, int message, Micros arrival, Micros answer,
               std::function<void()> done);
  void lose(detail::Group& group, int message, Fault fault, Micros departure,
            std::function<void()> done);

  World& world_;
  Server& server_;
  int node_;
  Micros down_until_ = 0;
  /// Of the last message that kept its place in the line.
  Micros last_arrival_ = 0;
  Micros last_answer_ = 0;
  Micros last_landing_ = 0;
  std::map<std::string, std::function<void()>, std::less<>> watches_;
};

[[nodiscard]] std::shared_ptr<detail::Group> copy_of(const detail::Group& group);

}  // namespace sluice::simulation
