#include "metrics/refused_callers.hpp"

#include <algorithm>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "key/caller.hpp"

namespace sluice::detail {

double RefusedCallers::Entry::weight_at(Micros now) const {
  const std::int64_t halvings = now / half_life - weighed_in;
  if (halvings <= 0) return weight;
  return halvings < 63 ? weight / static_cast<double>(std::int64_t{1} << halvings) : 0;
}

void RefusedCallers::Entry::reweigh(double change, Micros now) {
  weight = weight_at(now) + change;
  weighed_in = std::max(weighed_in, now / half_life);
}

void RefusedCallers::add(std::uint64_t limit_tag, std::string_view subject, Micros now) {
  const std::uint64_t hash = fingerprint_(subject) ^ limit_tag;
  Table& table = tables_[take_seat() % tables_.size()];
  const std::lock_guard lock(table.lock);
  table.sets.resize(set_count);
  Set& set = table.sets[hash % set_count];
  auto* entry = std::ranges::find(set, hash, &Entry::hash);
  if (entry == set.end()) {
    // Of equal weights the oldest goes, so that the latest refusals can be found.
    entry = std::ranges::min_element(
        set, {}, [now](const Entry& other) { return std::pair(other.weight_at(now), other.last); });
    if (entry->weight_at(now) > 1) return entry->reweigh(-1, now);
    entry->hash = hash;
    entry->weight = 0;
    entry->count = 0;
    entry->limit_tag = limit_tag;
    entry->subject = subject;
  }
  entry->reweigh(1, now);
  entry->count = now - entry->last < max_age ? entry->count + 1 : 1;
  entry->last = now;
}

/// One entry for each caller, the heaviest first.
std::vector<RefusedCallers::Entry> RefusedCallers::merged(Micros now) const {
  std::unordered_map<std::uint64_t, std::size_t> positions;
  std::vector<Entry> all;
  for (const Table& table : tables_) {
    // A set at a time, so that no refusal waits long.
    for (std::size_t i = 0; i < set_count; ++i) {
      std::unique_lock lock(table.lock);
      if (table.sets.empty()) break;
      Set set = table.sets[i];
      lock.unlock();
      for (Entry& entry : set) {
        if (entry.count == 0 || now - entry.last >= max_age) continue;
        const auto [position, is_new] = positions.try_emplace(entry.hash, all.size());
        if (is_new) {
          all.push_back(std::move(entry));
          continue;
        }
        Entry& known = all[position->second];
        known.reweigh(entry.weight_at(now), now);
        known.count += entry.count;
        known.last = std::max(known.last, entry.last);
      }
    }
  }
  std::ranges::sort(all, std::greater(), [now](const Entry& entry) {
    return std::pair(entry.weight_at(now), entry.last);
  });
  return all;
}

std::vector<RefusedCaller> RefusedCallers::list(const SeriesList& policies, Micros now) const {
  std::unordered_map<std::uint64_t, std::pair<const PolicySeries*, const LimitSeries*>> limits;
  for (const auto& policy : policies) {
    for (const LimitSeries& limit : policy->limits)
      limits.try_emplace(limit.tag, policy.get(), &limit);
  }
  std::vector<RefusedCaller> listed;
  for (const Entry& entry : merged(now)) {
    const auto found = limits.find(entry.limit_tag);
    if (found == limits.end()) continue;
    const auto [policy, limit] = found->second;
    std::vector<CallerField> caller = caller_of(limit->key, entry.subject);
    if (caller.empty()) continue;
    listed.push_back({policy->name, limit->label, std::move(caller), entry.count,
                      as_duration(std::max<Micros>(now - entry.last, 0))});
    if (listed.size() == max_listed) break;
  }
  return listed;
}

}  // namespace sluice::detail
