#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <fmt/format.h>
#include <boost/container/small_vector.hpp>

#include "kernel/claim.hpp"
#include "kernel/reading.hpp"

// What a store is asked to do. It is all data, since a closure cannot run in Redis.
namespace sluice::detail {

class ClaimSpace;
class Meter;

/// A part of `Group::text`, which stays right when the group moves.
struct TextRange {
  std::uint32_t offset = 0;
  std::uint32_t size = 0;

  bool operator==(const TextRange&) const = default;
};

/// Where an operation was decided.
enum class Venue : std::uint8_t {
  store,
  /// From permits that this node had leased.
  lease,
  /// In this node's memory, as the store failed.
  memory,
  /// Nowhere: the store failed, and it passes with no reading.
  waived,
};

/// `cost` of one subject's quota.
struct Charge {
  const Meter* meter = nullptr;
  TextRange subject{};
  /// Set if the policy is spread by a field: that field's part of the subject.
  TextRange shard{};
  std::int64_t cost = 1;
  /// Set by the store: after the spending if there was any.
  Reading reading{};
  /// Set by the store when it spends, and given to it for a refund, as are the next two.
  Micros receipt = 0;
  /// For the copy in this node's memory.
  Micros local_receipt = 0;
  Venue venue = Venue::store;
  /// Set by a store whose reading includes permits that may yet be given back.
  bool provisional = false;
};

/// One owner's hold on a key.
struct Claim {
  const ClaimSpace* space = nullptr;
  TextRange key{};
  Owner owner = 0;
  /// From now, when it is taken or renewed.
  Micros lifetime = 0;
  /// Kept with the claim. A renewal with one replaces the old, and takes the key again if it is
  /// free.
  TextRange record{};
  /// Added to the record if the store has room for it.
  TextRange attachment{};
  /// Whether a release is of the holding that `record` names, as an inspection found it, and not of
  /// the owner's.
  bool is_forced = false;

  // Set by the store.

  /// Whether it could be taken, or for other actions whether it was the owner's.
  bool fits = false;
  Venue venue = Venue::store;
  /// Of a lock that was taken.
  std::int64_t fence = 0;
  /// Of a claim that is another's: how long it lasts unless it is renewed, and its record.
  Micros time_left = 0;
  std::string found{};
  /// Of a lock that was inspected: how long it has been held, or -1 if its holder does not say.
  Micros age = -1;
};

/// What a group does. The Lua script knows these by number.
enum class Action {
  /// Spends the charges and takes the claims, if they all fit. But a dry run's charge vetoes
  /// nothing, and a nonce is taken whatever becomes of the rest.
  spend,
  /// Only reads the charges.
  look,
  /// Gives the charges back, and releases the claims that are the owner's.
  refund,
  /// Forgets all that the charges' subjects have spent, unless an operator has banned them.
  clear,
  /// Begins the bans that the charges name.
  strike,
  /// Lengthens the claims that are the owner's.
  renew,

  // An operator's, for which nothing stands in when the store fails.

  /// Reads the charges, and the records and locks. What is `found` of a claim names its holding,
  /// and for a record ends with that record's first byte.
  inspect,
  /// Forgets all about the charges' subjects, bans too.
  reset,
  /// Refuses the charges' subjects for `Group::ban_length`, and keeps what they have spent. A
  /// charge that still `fits` could not be banned, for want of room.
  ban,
  /// Finds the locks whose keys begin with the one claim's. They are `found` as store/key_list.hpp
  /// says, and it `fits` if they are all.
  list,
};

constexpr bool is_operators(Action action) { return action >= Action::inspect; }

enum class GroupStatus {
  applied,
  /// Something did not fit, so nothing was spent.
  refused,
  /// The store failed, and certainly applied nothing.
  not_sent,
  /// The store failed, and may have applied everything.
  unknown,
  /// The store is up, but has no room for a claim, or too many groups wait for it. Nothing was
  /// applied.
  overloaded,
};

constexpr bool is_failure(GroupStatus status) { return status > GroupStatus::refused; }

/// Operations that are applied together. No two name the same counts or the same claim.
struct Group {
  [[nodiscard]] std::string_view view(TextRange range) const {
    return {text.data() + range.offset, range.size};
  }
  /// The text that has been appended since it had this size.
  [[nodiscard]] TextRange since(std::size_t size) const {
    return {static_cast<std::uint32_t>(size), static_cast<std::uint32_t>(text.size() - size)};
  }
  TextRange keep(std::string_view part) {
    const std::size_t start = text.size();
    text.append(part);
    return since(start);
  }
  [[nodiscard]] bool empty() const { return charges.empty() && claims.empty(); }

  Action action = Action::spend;
  boost::container::small_vector<Charge, 4> charges;
  boost::container::small_vector<Claim, 1> claims;
  fmt::basic_memory_buffer<char, 256> text;
  Micros ban_length = 0;
  GroupStatus status = GroupStatus::not_sent;
  /// Whether its submitter will only block until it is settled, and so may as well do the work.
  bool is_awaited = false;
  /// Whether it may be held back until `Store::flush`, to share a round trip with the next.
  bool is_corked = false;
  /// Set if claims may have been taken in the store though the group was not applied there.
  bool may_have_claimed = false;
};

}  // namespace sluice::detail
