#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <sluice/claims.hpp>
#include <sluice/clock.hpp>
#include <sluice/permit.hpp>

namespace sluice {

namespace detail {
struct Plan;
}

struct MutexOptions {
  /// What is locked, as the fields of a policy's `lock.key` would give it.
  std::vector<std::string> values{};
  /// These three are as in `Lock`.
  Duration lease = std::chrono::seconds(30);
  Duration max_hold = std::chrono::hours(1);
  LockNaming naming = LockNaming::sluice;
};

/// An attempt on a lock: true if it is held, which it is until this and every re-entry of it have
/// been unlocked or destroyed. Move-only and tied to no thread.
class [[nodiscard]] Lease {
 public:
  explicit Lease(Permit permit);
  Lease(Lease&&) noexcept = default;
  Lease& operator=(Lease&&) noexcept = default;
  ~Lease() = default;

  explicit operator bool() const { return permit_ && *permit_; }
  /// `locked` or `unavailable`. Throws `std::bad_optional_access` if the lock was taken.
  [[nodiscard]] const Rejection& rejection() const;
  /// See `Permit::fence`.
  [[nodiscard]] std::int64_t fence() const { return permit_ ? permit_->fence() : 0; }
  /// See `Permit::lost`.
  [[nodiscard]] bool lost() const { return permit_ && permit_->lost(); }

  /// One more hold on the same lock, for code that the holder calls. Asks the store nothing.
  Lease reenter() const { return Lease(permit_); }
  /// Gives up this hold. The last one blocks until the store has answered, as `~Permit` does.
  void unlock() { permit_.reset(); }

 private:
  explicit Lease(std::shared_ptr<Permit> permit) : permit_(std::move(permit)) {}

  std::shared_ptr<Permit> permit_;
};

/// A named lock in an engine's store. Thread-safe and cheap to copy; it may outlive its engine.
class Mutex {
 public:
  /// Waits for as long as it takes. Fails if the store does.
  Lease lock() const { return try_lock_for(Duration::max()); }
  Lease try_lock() const { return try_lock_for(Duration::zero()); }
  Lease try_lock_for(Duration wait) const;
  /// The same without blocking. `done` is called as an `AdmitCallback` is.
  void try_lock_for(Duration wait, std::function<void(Lease)> done) const;
  /// The same with the bare permit, whose `finish` can unlock without blocking too.
  void admit(Duration wait, std::function<void(Permit)> done) const;

 private:
  friend class Engine;
  explicit Mutex(std::shared_ptr<const detail::Plan> plan) : plan_(std::move(plan)) {}

  std::shared_ptr<const detail::Plan> plan_;
};

}  // namespace sluice
