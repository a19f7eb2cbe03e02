#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include <boost/container/small_vector.hpp>
#include <sluice/permit.hpp>

#include "simulation/scenario.hpp"

// What a run leaves for the checkers: what callers asked and were told, what crossed the network,
// and what went wrong around them. Nothing here is read from inside an engine.
namespace sluice::simulation {

inline constexpr Micros never = std::numeric_limits<Micros>::max() / 4;
inline constexpr int none = -1;

struct Moment {
  /// True time.
  Micros real = never;
  /// The store's clock, which may have jumped ahead or stood still.
  Micros store = never;
  /// True time plus the store's jumps ahead, which no clock of the run outruns.
  Micros fastest = never;
};

/// What a caller sends.
struct Question {
  bool is_flood = false;
  int ip = 0;
  int account = 0;
  int order = 0;
  int nonce = none;
};

/// The answer on which a decision rests.
enum class Basis {
  /// The store's.
  store,
  /// None: a lease or a remembered refusal, or the store of a lone engine.
  node,
  /// The store had no room.
  full_store,
  /// The store failed.
  failure,
};

struct Request {
  /// The value of a key, among those that the scenarios use.
  [[nodiscard]] int subject(const std::string& key) const {
    return key[0] == 'g' ? 0 : key[0] == 'i' ? question.ip : question.account;
  }
  [[nodiscard]] bool falls_under(const std::string& policy) const {
    return question.is_flood == (policy[0] == 'f');
  }
  [[nodiscard]] bool is_admitted() const { return status == 200; }

  Question question{};
  /// Which machine, and which of the engines that have run anywhere.
  int node = 0;
  int life = 0;
  int version = 0;
  /// The refused request that this one repeats after its Retry-After.
  int retries = none;
  Moment asked{};
  Moment answered{};
  /// How far the node's date was ahead of the true one when it asked, and when it answered.
  Micros skew_asked = 0;
  Micros skew_answered = 0;

  int answers = 0;
  /// Rises with each answer of the run.
  int turn = 0;
  /// 200 if admitted, and zero if the engine crashed first.
  int status = 0;
  Basis basis = Basis::node;
  Micros retry_after = 0;
  std::string refusing_limit{};
  std::int64_t fence = 0;
  /// The true time until which its permit said that it held its lock.
  Micros believed_until = 0;

  /// When its work ended or its engine crashed; there is no outcome in the latter case.
  Moment ended{};
  std::optional<Outcome> outcome{};
  /// The true time by which all that it sent had reached the store, if it ever did.
  Micros landed = never;
};

struct Message {
  /// The message whose answer led to this one, by any chain of callbacks and timers.
  int cause = none;
  /// What its sender was told.
  Basis told = Basis::store;
  bool is_in_doubt = false;
  /// Whether it was the last message before some request's answer.
  bool ends_a_call = false;
  Micros sent = 0;
  /// When the store ran it, if it did.
  Micros ran = never;
  /// A hash of each write that would count twice if it were repeated.
  boost::container::small_vector<std::uint64_t, 4> writes{};
};

enum class Fault {
  delayed,
  overtaken,
  not_sent,
  dropped,
  unanswered,
  applied_after_timeout,
  no_room,
  outage,
  pause,
  crash,
  reload,
  store_step,
  node_step,
};
inline constexpr std::array fault_names{"messages delayed",
                                        "messages overtaken",
                                        "messages not sent",
                                        "messages dropped",
                                        "messages applied but unanswered",
                                        "messages applied after their timeout",
                                        "claims that found the table full",
                                        "outages",
                                        "pauses",
                                        "crashes",
                                        "reloads",
                                        "steps of the store's clock",
                                        "steps of a node's date"};

/// A pause, an outage or a step of the store's clock, in true time.
struct Trouble {
  Fault kind;
  /// `none` for all.
  int node;
  Micros from;
  Micros until;
};

struct History {
  /// How much of a span troubles of this kind took from a node, counting each apart.
  [[nodiscard]] Micros time_in(Fault kind, int node, Micros from, Micros until) const;
  [[nodiscard]] bool has_store_step(Micros from, Micros until) const;
  /// Calls `visit(policy's name, policy, limit in each version)` for every limit.
  void for_each_limit(const auto& visit) const {
    for (const auto& [name, policy] : scenario.versions[0].policies) {
      for (const Limit& limit : policy.limits) {
        const auto& others = scenario.versions[1].policies.at(name).limits;
        visit(name, policy,
              std::array{&limit, &*std::ranges::find(others, limit.name, &Limit::name)});
      }
    }
  }
  /// Differs if anything that a caller saw does.
  [[nodiscard]] std::uint64_t digest() const;

  Scenario scenario;
  std::vector<Request> requests;
  std::vector<Message> messages;
  std::vector<Trouble> troubles;
  Micros first_reload = never;
  std::array<std::int64_t, fault_names.size()> faults{};
  /// The most keys that any table held, and those left in the store long after the last request.
  std::size_t most_keys = 0;
  std::size_t keys_left = 0;
  /// Each event and its true time, if the run was narrated.
  std::vector<std::pair<Micros, std::string>> story;
};

/// "1.250000".
[[nodiscard]] std::string in_seconds(Micros time);

}  // namespace sluice::simulation
