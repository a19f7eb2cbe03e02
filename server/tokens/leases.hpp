#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>

#include <sluice/route.hpp>

#include "thread/scheduler.hpp"
#include "tokens/catalogue.hpp"
#include "tokens/replies.hpp"

namespace sluice::server::tokens {

/// Why a call on the leases did nothing.
enum class LeaseFault {
  full,
  stopping,
  /// The same attempt is still being decided.
  undecided,
  /// The id is not one of this process's.
  elsewhere,
  /// It has lapsed, or was finished.
  ended,
  /// Its lock may be another's.
  lost,
};

template <class Value>
using OrFault = std::variant<Value, LeaseFault>;

/// What is held for a caller.
struct Held {
  Permit permit;
  /// If it is for a raw request.
  std::shared_ptr<const Route> route{};
};

/// The permits that this process holds for remote callers, each until it is taken back or its
/// caller stops renewing it. Thread-safe; nothing but `close` blocks.
class Leases : public std::enable_shared_from_this<Leases> {
 public:
  struct Place {
    std::string id;
    /// Set if the attempt has its lease already: what it was told then.
    std::optional<JsonReply> told{};
  };

  Leases(std::shared_ptr<const Clock> clock, std::size_t most);

  /// The start of each id, by which a lease of another node, or from before a restart, is known.
  [[nodiscard]] const std::string& node() const { return node_; }
  /// The node whose lease this is, if the id has the form of another's.
  [[nodiscard]] std::optional<std::string_view> other_node_of(std::string_view id) const;

  /// Makes room before anything is spent. `open` or `cancel` must follow, unless `told` is set.
  /// An `account` has at most half of the room that the others leave. `attempt` may be empty.
  [[nodiscard]] OrFault<Place> reserve(std::string_view account, const std::string& attempt);
  void cancel(const std::string& id);
  /// Holds the permit for `term` from now and from each renewal, and then finishes it as unknown.
  /// Gives what `renew` does.
  [[nodiscard]] OrFault<Duration> open(const std::string& id, Held held, Duration term,
                                       std::optional<LockTerms> lock, const JsonReply& told);
  /// How long the caller can count on it, even if this process dies now.
  [[nodiscard]] OrFault<Duration> renew(const std::string& id);
  [[nodiscard]] OrFault<Held> take(const std::string& id);
  /// Whether it is open, and not for a raw request.
  [[nodiscard]] bool lacks_route(const std::string& id) const;

  /// Opens no more.
  void drain();
  /// Ends them all as work that may be going on, so that their locks are left to lapse. Blocks
  /// until the store has answered or failed.
  void close(const Route& any_route);

 private:
  using Micros = detail::Micros;
  using Accounts = std::unordered_map<std::string, std::size_t>;
  struct Entry {
    Accounts::value_type* account = nullptr;
    std::string attempt{};
    std::optional<JsonReply> told{};
    /// Unset while it is being decided.
    std::optional<Held> held{};
    Micros term = 0;
    Micros assured = 0;
    Micros lapses_at = 0;
    /// When its lock's `max_hold` is up.
    Micros ends_at = 0;
    detail::Scheduler::Ticket check{};
  };
  using Entries = std::unordered_map<std::string, Entry>;

  // These are called with the mutex held.
  [[nodiscard]] OrFault<Entries::iterator> find_open(const std::string& id);
  /// How long its holder can count on it.
  [[nodiscard]] static Duration assurance(const Entry& entry, Micros now);
  void schedule_check(const std::string& id, Entry& entry);
  std::optional<Held> remove(Entries::iterator entry);

  void check(const std::string& id);

  const std::size_t most_;
  const std::string node_;
  mutable std::mutex mutex_;
  Entries entries_;
  Accounts accounts_;
  /// To ids.
  std::unordered_map<std::string, std::string> attempts_;
  bool is_draining_ = false;
  detail::Scheduler scheduler_;
};

}  // namespace sluice::server::tokens
