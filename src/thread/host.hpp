#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <random>

#include "kernel/reading.hpp"

namespace sluice::detail {

class Store;

/// Stands in for all that makes two runs of an engine differ, besides its clock: background
/// threads, chance and the network. An engine that is made and loaded while its thread has a host
/// starts no timer or upkeep thread, so a simulation can replay it.
class Host {
 public:
  /// Null outside a simulation. It must outlive what is made while it is set.
  static inline thread_local constinit Host* current = nullptr;

  virtual ~Host() = default;

  /// Runs `work` once the engine's clock reads `time`, and never before this returns.
  virtual void call_at(Micros time, std::function<void()> work) = 0;
  /// Runs `work`, with rests between these lengths, for as long as it exists.
  virtual void repeat(Duration shortest, Duration longest,
                      std::weak_ptr<const std::function<void()>> work) = 0;
  [[nodiscard]] virtual std::uint64_t random() = 0;
  /// What takes the place of Redis, or null for the store that the options name.
  [[nodiscard]] virtual std::shared_ptr<Store> remote_store() = 0;
};

/// Unpredictable, except under a host.
inline std::uint64_t random_bits() {
  if (Host::current != nullptr) return Host::current->random();
  std::random_device random;
  return std::uint64_t{random()} << 32 | random();
}

}  // namespace sluice::detail
