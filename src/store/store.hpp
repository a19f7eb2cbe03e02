#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sluice/store.hpp>

#include "kernel/rule.hpp"
#include "store/group.hpp"
#include "thread/host.hpp"
#include "time/calendar.hpp"

namespace sluice::detail {

struct MeterSpec {
  std::string policy;
  /// Meters of one policy, identity, aspect and kernel share their counts.
  std::string identity;
  Rule rule;
  /// Whether `identity` is a name, which may hold any character.
  bool named = false;
  /// Empty for the limit itself; otherwise a word for what is kept beside it, such as "ban".
  std::string_view aspect{};
  /// For a fixed window that follows one.
  std::shared_ptr<const Calendar> calendar{};
  /// Whether its charges veto nothing.
  bool dry_run = false;
  /// Whether its permits are often given back, so that a refusal says little about the next call.
  bool refundable = false;
  OnStoreError on_store_error = OnStoreError::local;
  /// How long a node may hold leased permits; zero for no leases.
  Micros sync = 0;
};

/// One limit, as a store has prepared it. Only that store's groups may name it.
class Meter {
 public:
  explicit Meter(MeterSpec spec) : spec_(std::move(spec)) {}
  Meter(const Meter&) = delete;
  Meter& operator=(const Meter&) = delete;
  virtual ~Meter() = default;

  [[nodiscard]] const MeterSpec& spec() const { return spec_; }
  /// Different for every meter that the process ever makes.
  [[nodiscard]] std::uint64_t serial() const { return serial_; }

 private:
  static std::uint64_t next_serial() {
    static std::atomic<std::uint64_t> last = 0;
    return Host::current != nullptr ? Host::current->random() : ++last;
  }

  MeterSpec spec_;
  std::uint64_t serial_ = next_serial();
};

enum class ClaimKind {
  nonce,
  /// An idempotency key or a delivery, which has a record.
  record,
  lock,
  /// One of a key's `holders` places. Only a store that nodes share has these.
  slot,
  /// No claim but a question, which never fits: the stored secret of the app that `record` names.
  secret,
};

struct ClaimSpec {
  ClaimKind kind = ClaimKind::lock;
  /// Whose share of the memory store its keys use. Spaces of one kind and account share their keys.
  std::string account{};
  /// Whether keys are another system's, and so take no prefix.
  bool foreign = false;
  std::int64_t holders = 1;
  OnStoreError on_store_error = OnStoreError::reject;
};

/// Claims of one kind, as a store has prepared them. Only that store's groups may name it.
class ClaimSpace {
 public:
  explicit ClaimSpace(ClaimSpec spec) : spec_(std::move(spec)) {}
  ClaimSpace(const ClaimSpace&) = delete;
  ClaimSpace& operator=(const ClaimSpace&) = delete;
  virtual ~ClaimSpace() = default;

  [[nodiscard]] const ClaimSpec& spec() const { return spec_; }

 private:
  ClaimSpec spec_;
};

/// Keeps the counts and claims, and owns the clock that they run on. Thread-safe.
class Store {
 public:
  virtual ~Store() = default;

  [[nodiscard]] virtual std::shared_ptr<const Meter> meter(MeterSpec spec) = 0;
  [[nodiscard]] virtual std::shared_ptr<const ClaimSpace> space(ClaimSpec spec) = 0;

  /// Settles the group if that needs no waiting. If not, `submit` must follow.
  [[nodiscard]] virtual bool try_execute(Group& group) = 0;
  /// Settles the group and then calls `done`, on any thread. The group, its meters and its spaces
  /// must live until then.
  virtual void submit(Group& group, std::function<void()> done) = 0;
  /// Sends the groups that were submitted corked.
  virtual void flush() {}

  /// Calls `wake`, on any thread, once the watch is in place and then whenever the key may have
  /// been released. An empty `wake` ends the watch, though a call may still be on its way. A key
  /// has one watch at a time.
  virtual void watch(const ClaimSpace& space, std::string_view key, std::function<void()> wake) = 0;

  /// For a store that nodes share: tells every listener on it, this one's too, within
  /// `notice_delay`. `done` learns, on any thread, whether the store took the notices.
  virtual void announce(const std::vector<std::string>& /*notices*/,
                        const std::function<void(bool)>& done) {
    done(true);
  }
  /// `hear` is called on any thread, and may be given a notice again. Call this at most once.
  virtual void listen(const std::function<void(std::string_view)>& /*hear*/) {}
  static constexpr Micros notice_delay = 600'000;

  [[nodiscard]] virtual StoreStats stats() const = 0;

  /// Settles the group by whichever way it takes.
  void settle(Group& group, std::function<void()> done) {
    try_execute(group) ? done() : submit(group, std::move(done));
  }
};

/// Whether an operation that does not fit refuses its group.
inline bool vetoes(const Charge& charge) {
  return !charge.reading.fits && !charge.meter->spec().dry_run;
}

}  // namespace sluice::detail
