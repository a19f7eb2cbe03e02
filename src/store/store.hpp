#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/format.h>
#include <boost/container/small_vector.hpp>
#include <sluice/policy.hpp>
#include <sluice/store.hpp>

#include "kernel/reading.hpp"
#include "kernel/rule.hpp"

namespace sluice::detail {

struct MeterSpec {
  std::string policy;
  /// Meters of one policy, identity and kernel share their counts.
  std::string identity;
  Rule rule;
  /// Whether `identity` is a name, which may hold any character.
  bool named = false;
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
    return ++last;
  }

  MeterSpec spec_;
  std::uint64_t serial_ = next_serial();
};

/// A part of `Group::text`, which stays right when the group moves.
struct TextRange {
  std::uint32_t offset = 0;
  std::uint32_t size = 0;

  bool operator==(const TextRange&) const = default;
};

/// An operation: spend `cost` of one subject's quota.
struct Charge {
  const Meter* meter = nullptr;
  TextRange subject{};
  /// Set if the policy is spread by a field: that field's part of the subject.
  TextRange shard{};
  std::int64_t cost = 1;
  /// Set by the store: after the spending if the group was applied, and otherwise before it.
  Reading reading{};
  /// Set by the store when it spends, and given to it for a refund.
  Micros receipt = 0;
  /// Set by a store whose reading includes permits that may yet be given back.
  bool provisional = false;
  /// Set by a store that failed and lets the charge pass, with no reading.
  bool waived = false;
  /// A store's own note that it has paid the charge from a lease.
  bool leased = false;
};

/// What a group does with its charges.
enum class Action {
  /// Spends them all, if they all fit.
  spend,
  /// Only reads them.
  look,
  /// Gives them back.
  refund,
};

enum class GroupStatus {
  applied,
  /// At least one operation did not fit, so none was applied.
  refused,
  /// The store failed, and certainly applied nothing.
  not_sent,
  /// The store failed, and may have applied everything.
  unknown,
  /// Too many groups wait for a store that is up. Nothing was applied.
  overloaded,
};

constexpr bool is_failure(GroupStatus status) { return status > GroupStatus::refused; }

/// Operations that are applied all or not at all. No two name the same counts.
struct Group {
  [[nodiscard]] std::string_view view(TextRange range) const {
    return {text.data() + range.offset, range.size};
  }

  TextRange keep(std::string_view part) {
    const TextRange range{static_cast<std::uint32_t>(text.size()),
                          static_cast<std::uint32_t>(part.size())};
    text.append(part);
    return range;
  }

  Action action = Action::spend;
  boost::container::small_vector<Charge, 4> charges;
  fmt::basic_memory_buffer<char, 256> text;
  GroupStatus status = GroupStatus::not_sent;
};

/// Keeps the counts and owns the clock that they run on. Thread-safe.
class Store {
 public:
  virtual ~Store() = default;

  [[nodiscard]] virtual std::shared_ptr<const Meter> meter(MeterSpec spec) = 0;

  /// Settles the group if that needs no waiting. If not, `execute` or `submit` must follow.
  [[nodiscard]] virtual bool try_execute(Group& group) = 0;
  /// Settles the group, blocking.
  virtual void execute(Group& group) = 0;
  /// Settles the group and then calls `done`, on any thread. The group and its meters must live
  /// until then.
  virtual void submit(Group& group, std::function<void()> done) = 0;

  [[nodiscard]] virtual StoreStats stats() const = 0;
};

}  // namespace sluice::detail
