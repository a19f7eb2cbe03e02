#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <utility>

#include "store/memory/memory_store.hpp"
#include "store/store.hpp"

namespace sluice::detail {

/// Plays the remote store in users' tests.
class StandIn final : public Store {
 public:
  StandIn(std::shared_ptr<const FailingStore> control, std::shared_ptr<MemoryStore> memory)
      : control_(std::move(control)), memory_(std::move(memory)) {}

  std::shared_ptr<const Meter> meter(MeterSpec spec) override {
    return memory_->meter(std::move(spec));
  }
  std::shared_ptr<const ClaimSpace> space(ClaimSpec spec) override {
    return memory_->space(std::move(spec));
  }
  bool try_execute(Group& group) override {
    group.status = GroupStatus::not_sent;
    if (!control_->is_failing()) memory_->execute(group);
    return true;
  }
  void submit(Group& group, std::function<void()> done) override { settle(group, std::move(done)); }
  void watch(const ClaimSpace& space, std::string_view key, std::function<void()> wake) override {
    memory_->watch(space, key, std::move(wake));
  }
  [[nodiscard]] StoreStats stats() const override { return {.healthy = !control_->is_failing()}; }

 private:
  std::shared_ptr<const FailingStore> control_;
  std::shared_ptr<MemoryStore> memory_;
};

}  // namespace sluice::detail
