#include "tokens/leases.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <latch>
#include <limits>
#include <utility>
#include <vector>

#include <fmt/compile.h>

#include "key/random_id.hpp"
#include "net/descriptor.hpp"

namespace sluice::server::tokens {
namespace {

constexpr std::size_t secret_digits = 32;

std::string unguessable_id(std::string_view node) {
  std::array<std::uint64_t, 2> bits{};
  checked(getentropy(bits.data(), sizeof bits), "getentropy");
  return fmt::format(FMT_COMPILE("{}-{:016x}{:016x}"), node, bits[0], bits[1]);
}

}  // namespace

Leases::Leases(std::shared_ptr<const Clock> clock, std::size_t most)
    : most_(most), node_(detail::random_id()), scheduler_(std::move(clock)) {}

std::optional<std::string_view> Leases::other_node_of(std::string_view id) const {
  const std::string_view node = id.substr(0, id.find_first_not_of("0123456789abcdef"));
  if (node.size() != node_.size() || node == node_ || id.size() != node.size() + 1 + secret_digits)
    return std::nullopt;
  return node;
}

OrFault<Leases::Place> Leases::reserve(std::string_view account, const std::string& attempt) {
  std::string id = unguessable_id(node_);
  const std::scoped_lock lock(mutex_);
  if (is_draining_) return LeaseFault::stopping;
  if (const auto earlier = attempts_.find(attempt); earlier != attempts_.end()) {
    const Entry& entry = entries_.at(earlier->second);
    if (!entry.held) return LeaseFault::undecided;
    return Place{earlier->second, entry.told};
  }
  const auto share = accounts_.try_emplace(std::string(account), 0).first;
  if (share->second >= most_ - entries_.size()) {
    if (share->second == 0) accounts_.erase(share);
    return LeaseFault::full;
  }
  ++share->second;
  entries_.emplace(id, Entry{.account = &*share, .attempt = attempt});
  if (!attempt.empty()) attempts_.emplace(attempt, id);
  return Place{std::move(id)};
}

void Leases::cancel(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  remove(entries_.find(id));
}

OrFault<Duration> Leases::open(const std::string& id, Held held, Duration term,
                               std::optional<LockTerms> lock, const JsonReply& told) {
  std::unique_lock guard(mutex_);
  const auto found = entries_.find(id);
  if (is_draining_) {
    remove(found);
    guard.unlock();
    held.permit.finish(Outcome::not_started, {}, [] {});
    return LeaseFault::stopping;
  }
  Entry& entry = found->second;
  const Micros now = scheduler_.now();
  if (!entry.attempt.empty()) entry.told = told;
  entry.held = std::move(held);
  entry.term = detail::to_micros(term);
  // The store's lease is renewed at each third, so two thirds of it are always ahead.
  entry.assured = lock ? std::min(entry.term, detail::to_micros(lock->lease) * 2 / 3) : entry.term;
  entry.ends_at =
      lock ? now + detail::to_micros(lock->max_hold) : std::numeric_limits<Micros>::max();
  entry.lapses_at = now + entry.term;
  schedule_check(id, entry);
  return assurance(entry, now);
}

OrFault<Duration> Leases::renew(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  const auto found = find_open(id);
  if (const auto* fault = std::get_if<LeaseFault>(&found)) return *fault;
  Entry& entry = std::get<0>(found)->second;
  const Micros now = scheduler_.now();
  if (now >= entry.ends_at || entry.held->permit.lost()) return LeaseFault::lost;
  entry.lapses_at = now + entry.term;
  return assurance(entry, now);
}

Duration Leases::assurance(const Entry& entry, Micros now) {
  return std::min(detail::as_duration(std::min(entry.assured, entry.ends_at - now)),
                  entry.held->permit.held_for());
}

OrFault<Held> Leases::take(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  const auto found = find_open(id);
  if (const auto* fault = std::get_if<LeaseFault>(&found)) return *fault;
  return *remove(std::get<0>(found));
}

bool Leases::lacks_route(const std::string& id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(id);
  return found != entries_.end() && found->second.held && !found->second.held->route;
}

void Leases::drain() {
  const std::scoped_lock lock(mutex_);
  is_draining_ = true;
}

void Leases::close(const Route& any_route) {
  std::vector<Held> ending;
  {
    const std::scoped_lock lock(mutex_);
    is_draining_ = true;
    for (auto next = entries_.begin(); next != entries_.end();) {
      if (const auto entry = next++; entry->second.held) ending.push_back(*remove(entry));
    }
  }
  const auto unsettled = std::make_shared<std::latch>(std::ssize(ending));
  for (Held& held : ending) {
    any_route.finish(held.permit, {.status = 504, .timed_out = true},
                     [unsettled] { unsettled->count_down(); });
  }
  unsettled->wait();
}

OrFault<Leases::Entries::iterator> Leases::find_open(const std::string& id) {
  if (!id.starts_with(node_)) return LeaseFault::elsewhere;
  const auto found = entries_.find(id);
  if (found == entries_.end() || !found->second.held || scheduler_.now() >= found->second.lapses_at)
    return LeaseFault::ended;
  return found;
}

void Leases::schedule_check(const std::string& id, Entry& entry) {
  entry.check = scheduler_.at(entry.lapses_at, [leases = weak_from_this(), id] {
    if (const std::shared_ptr<Leases> self = leases.lock()) self->check(id);
  });
}

std::optional<Held> Leases::remove(Entries::iterator entry) {
  Entry removed = std::move(entries_.extract(entry).mapped());
  if (removed.held) scheduler_.cancel(removed.check);
  attempts_.erase(removed.attempt);
  if (--removed.account->second == 0) accounts_.erase(accounts_.find(removed.account->first));
  return std::move(removed.held);
}

void Leases::check(const std::string& id) {
  std::unique_lock lock(mutex_);
  const auto found = entries_.find(id);
  if (found == entries_.end()) return;
  if (scheduler_.now() < found->second.lapses_at) return schedule_check(id, found->second);
  std::optional<Held> lapsed = remove(found);
  lock.unlock();
  lapsed->permit.finish(Outcome::unknown, {}, [] {});
}

}  // namespace sluice::server::tokens
