#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "store/memory/memory_store.hpp"
#include "store/shared/corrections.hpp"
#include "store/shared/refusal_cache.hpp"
#include "store/store.hpp"
#include "time/steady_time.hpp"

namespace sluice::detail {

/// What a node adds around a remote store. Before it, leases and remembered refusals spare it work.
/// After it, memory follows what it said, and `on_store_error` answers when it says nothing.
/// It must outlive its meters.
class SharedStore final : public Store {
 public:
  /// `clock`, if any, times leases and remembered refusals, and must keep pace with the remote's.
  SharedStore(std::shared_ptr<Store> remote, std::shared_ptr<MemoryStore> memory,
              std::shared_ptr<const Clock> clock);

  std::shared_ptr<const Meter> meter(MeterSpec spec) override;
  std::shared_ptr<const ClaimSpace> space(ClaimSpec spec) override;
  bool try_execute(Group& group) override;
  void submit(Group& group, std::function<void()> done) override;
  void flush() override { remote_->flush(); }
  void watch(const ClaimSpace& space, std::string_view key, std::function<void()> wake) override;
  [[nodiscard]] StoreStats stats() const override;

 private:
  /// Applies a refund, a clearing or a renewal to leases, to mirrors and to what memory decided.
  void settle_locally(Group& group);
  /// Acts on the remote store's decision, or on its failure.
  void conclude(Group& group, Micros asked_at);
  void fall_back(Group& group);
  /// Has every node correct what it keeps of the subjects that an operator has reset or banned.
  void tell_nodes(Group& group, const std::function<void()>& done);

  std::shared_ptr<Store> remote_;
  std::shared_ptr<MemoryStore> memory_;
  SteadyTime time_;
  std::atomic<std::uint64_t> errors_ = 0;
  std::shared_ptr<Corrections> corrections_ = std::make_shared<Corrections>(*remote_);
  RefusalCache refusals_;
};

}  // namespace sluice::detail
