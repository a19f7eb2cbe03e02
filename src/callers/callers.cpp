#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include <sluice/callers.hpp>

#include "callers/description.hpp"
#include "callers/errand.hpp"
#include "callers/survey.hpp"
#include "guard/work_record.hpp"

namespace sluice {
namespace detail {
namespace {

bool is_untouched(const Charge& charge) {
  return charge.reading.time == 0 && charge.reading.amount == 0;
}

/// A survey, and what an operator does with it.
class Inquiry {
 public:
  Inquiry(const Engine& engine, const Errand& errand, const CallerQuery& query)
      : errand_(errand), query_(query) {
    std::vector<RefusedCaller> refused = engine.metrics().most_refused;
    refused.insert(refused.end(), query.refused_elsewhere.begin(), query.refused_elsewhere.end());
    survey_ = survey(errand.rules(), query, refused);
    // A related key is a guess, which only spending bears out.
    std::erase_if(survey_.counts, [&](Survey::Count& count) {
      return !read(count) && count.shown.scope == CallerLimit::Scope::related;
    });
  }

  void reset() {
    for (Survey::Count& count : survey_.counts) {
      if (!reaches(count)) continue;
      const bool was_spent = read(count);
      Group group = group_for(Action::reset, count);
      errand_.settle(group);
      count.shown.changed = was_spent && std::ranges::all_of(group.charges, is_untouched);
    }
    for (Survey::Hold& hold : survey_.holds) {
      const std::string holding = read(hold);
      using enum CallerClaim::State;
      if ((hold.shown.state == done || hold.shown.state == unknown) &&
          (!hold.is_shared || query_.shared))
        hold.shown.changed =
            errand_.act_on(Action::refund, *hold.space, hold.shown.key, holding).fits;
    }
    let_nodes_follow();
  }

  void ban(Duration duration) {
    for (Survey::Count& count : survey_.counts) {
      if (!reaches(count) || count.shown.dry_run || count.shown.exempt) continue;
      // A limit with bans of its own would add one of those to each refusal of its count.
      const Meter& meter = count.limit->ban ? *count.limit->ban : *count.meters->spent;
      Group group;
      group.action = Action::ban;
      // The ban's end is the Retry-After, so it must not come before the limit's own.
      group.ban_length = to_micros(std::max(duration, count.shown.retry_after));
      add_charge(group, meter, count);
      errand_.settle(group);
      count.shown.changed = !group.charges.front().reading.fits;
    }
    let_nodes_follow();
  }

  CallerReport report() && {
    CallerReport report{.lists = std::move(survey_.lists)};
    for (Survey::Count& count : survey_.counts) report.limits.push_back(std::move(count.shown));
    for (Survey::Hold& hold : survey_.holds) {
      read(hold);
      report.claims.push_back(std::move(hold.shown));
    }
    return report;
  }

 private:
  [[nodiscard]] bool reaches(const Survey::Count& count) const {
    return count.shown.scope == CallerLimit::Scope::caller ||
           (count.shown.scope == CallerLimit::Scope::related && query_.related) ||
           (count.shown.scope == CallerLimit::Scope::shared && query_.shared);
  }

  static void add_charge(Group& group, const Meter& meter, const Survey::Count& count) {
    group.charges.push_back({.meter = &meter,
                             .subject = group.keep(count.shown.subject),
                             .shard = group.keep(count.shard),
                             .cost = count.limit->given.cost});
  }

  /// Its spending comes first, and its ban last.
  static Group group_for(Action action, const Survey::Count& count) {
    Group group;
    group.action = action;
    for (const auto* meter : {&count.meters->spent, &count.meters->settled, &count.limit->ban}) {
      if (*meter) add_charge(group, **meter, count);
    }
    return group;
  }

  /// Returns whether anything is spent or banned.
  bool read(Survey::Count& count) const {
    if (count.meters == nullptr) return false;
    Group group = group_for(Action::inspect, count);
    errand_.settle(group);
    const Charge& spent = group.charges.front();
    const Rule& rule = spent.meter->spec().rule;
    CallerLimit& shown = count.shown;
    shown.banned_for =
        as_duration(std::max(is_banned(spent.reading) ? spent.reading.time : 0,
                             count.limit->ban ? group.charges.back().reading.time : 0));
    shown.retry_after =
        std::max(shown.banned_for,
                 as_duration(spent.reading.fits ? 0 : wait(rule, spent.reading, spent.cost)));
    shown.quota = quota(rule, spent.reading);
    if (shown.banned_for > Duration())
      shown.quota = {shown.quota->limit, 0, shown.retry_after, shown.quota->window};
    return !std::ranges::all_of(group.charges, is_untouched);
  }

  /// Returns the name of the holding of an idempotency key.
  std::string read(Survey::Hold& hold) const {
    if (hold.space == nullptr) return {};
    CallerClaim& shown = hold.shown;
    shown.state = CallerClaim::State::free;
    shown.expires_in = {};
    if (shown.kind == CallerClaim::Kind::lock) {
      const auto lock = errand_.lock_at(*hold.space, shown.key);
      shown.holder = lock ? lock->holder : "";
      shown.age = lock ? lock->age : std::nullopt;
      if (lock) shown.state = CallerClaim::State::held;
      if (lock) shown.expires_in = lock->expires_in;
      return {};
    }
    const Claim claim = errand_.act_on(Action::inspect, *hold.space, shown.key);
    if (claim.fits) return {};
    const auto work = static_cast<WorkState>(claim.found.back());
    shown.state = work == WorkState::running ? CallerClaim::State::running
                  : work == WorkState::done  ? CallerClaim::State::done
                                             : CallerClaim::State::unknown;
    shown.expires_in = as_duration(claim.time_left);
    return claim.found.substr(0, claim.found.size() - 1);
  }

  /// By then each has forgotten its refusals, and corrected its leases and its mirror.
  void let_nodes_follow() {
    if (errand_.runtime().options.is_shared)
      std::this_thread::sleep_for(as_duration(Store::notice_delay));
    for (Survey::Count& count : survey_.counts) read(count);
  }

  const Errand& errand_;
  const CallerQuery& query_;
  Survey survey_;
};

std::optional<CallerReport> inquire(const Engine& engine, const CallerQuery& query,
                                    const std::function<void(Inquiry&)>& act) {
  return Errand::run(engine, [&](const Errand& errand) {
    Inquiry inquiry(engine, errand, query);
    act(inquiry);
    return std::move(inquiry).report();
  });
}

}  // namespace
}  // namespace detail

bool CallerReport::blocked() const {
  return std::ranges::any_of(limits, &CallerLimit::blocking) ||
         std::ranges::any_of(lists, &CallerList::blocking);
}

std::size_t CallerReport::changed() const {
  return static_cast<std::size_t>(std::ranges::count_if(limits, &CallerLimit::changed) +
                                  std::ranges::count_if(claims, &CallerClaim::changed));
}

std::vector<std::string> Callers::fields() const {
  return detail::nameable_fields(*detail::EngineAccess::rules(engine_));
}

std::optional<CallerReport> Callers::inspect(const CallerQuery& query) const {
  return detail::inquire(engine_, query, [](detail::Inquiry& /*inquiry*/) {});
}

std::optional<CallerReport> Callers::reset(const CallerQuery& query) const {
  return detail::inquire(engine_, query, &detail::Inquiry::reset);
}

std::optional<CallerReport> Callers::ban(const CallerQuery& query, Duration duration) const {
  if (duration < std::chrono::seconds(1) || duration > std::chrono::days(3653))
    throw ConfigError("duration", "must be from 1s to 3653d; for good, add the caller to deny");
  if (query.shared) throw ConfigError("shared", "would ban everybody; name a caller");
  return detail::inquire(engine_, query, [&](detail::Inquiry& inquiry) { inquiry.ban(duration); });
}

}  // namespace sluice
