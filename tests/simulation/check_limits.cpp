#include <algorithm>
#include <map>
#include <ranges>
#include <vector>

#include <fmt/format.h>

#include "simulation/checks.hpp"

// A permit is spent at some moment between a request and its answer. So a span of time has spent at
// least the permits of the requests that lie wholly within it, which no limit's bound may be under.
namespace sluice::simulation {
namespace {

using Versions = std::array<const Limit*, 2>;
using Requests = std::vector<const Request*>;

bool stays_counted(const Limit& limit, const Request& request) {
  if (!request.is_admitted() || request.outcome == Outcome::not_started) return false;
  return request.outcome != (limit.counts == Counts::failures    ? Outcome::success
                             : limit.counts == Counts::successes ? Outcome::failure
                                                                 : Outcome::not_started);
}

/// The requests of one limit and one value of its key, in the order of their asking.
class Account {
 public:
  Account(const History& history, Versions versions, const Requests& requests, Verdict& verdict)
      : history_(history),
        versions_(versions),
        limit_(*versions[0]),
        per_(to_micros(limit_.per)),
        sync_(to_micros(limit_.sync.value_or(Duration()))),
        requests_(requests),
        verdict_(verdict) {}

  /// Admissions that were made while the store failed are bounded for each engine apart.
  void check() {
    std::map<int, Requests> by_counter;
    for (const Request* request : requests_) {
      // A lease is timed by its node, and so outlasts a window that the store's clock jumps out of.
      if (sync_ > 0 && history_.has_store_step(request->asked.real - sync_, request->answered.real))
        continue;
      if (stays_counted(limit_, *request)) {
        by_counter[request->basis == Basis::failure ? request->life : none].push_back(request);
      } else if (request->status != 429) {
        given_back_.push_back(request);
      }
    }
    for (auto& [life, counted] : by_counter) {
      // What a node counted by itself gives way to a permit of the store's, even one that goes
      // back.
      const auto displaces = [&, engine = life](const Request* request) {
        return request->life == engine && request->basis != Basis::failure &&
               request->status != 429 && !stays_counted(limit_, *request);
      };
      if (life != none && std::ranges::any_of(given_back_, displaces)) continue;
      // A node's calendar is its own date, and its leases outlast the start of an outage.
      if (life != none && (sync_ > 0 || !limit_.align.empty())) continue;
      verdict_.cases += std::ssize(counted);
      std::ranges::sort(counted, {},
                        [](const Request* one) { return std::pair(one->answered.real, one); });
      for (const Request* first : counted) check_spans_from(*first, counted);
      if (life == none && limit_.algorithm == Algorithm::fixed_window) check_first_windows(counted);
    }
  }

 private:
  void check_spans_from(const Request& first, const Requests& counted) {
    const Micros start = first.asked.fastest;
    // Calls that are queued when a bucket's rate changes keep their turns.
    const Micros queue =
        history_.first_reload != never ? to_micros(limit_.max_wait.value_or(Duration())) : 0;
    const Micros leeway = is_bucket(limit_) ? sync_ + queue + overlap_at(first) : 0;
    std::int64_t spent = 0;
    auto next = std::ranges::lower_bound(counted, start, {},
                                         [](const Request* one) { return one->answered.fastest; });
    for (; next != counted.end(); ++next) {
      const Request& last = **next;
      const Micros span = last.answered.fastest - start;
      if (!is_bucket(limit_) && span >= per_) return;
      if (last.asked.fastest < start || last.asked.real < first.asked.real) continue;
      spent += limit_.cost;
      const std::int64_t most = bound(first, last, span + leeway);
      if (spent > most) return blame(spent, most, first, last);
    }
  }

  /// While two versions of the rules are about, the looser holds.
  [[nodiscard]] std::int64_t loosest_count(const Request& last) const {
    return history_.first_reload <= last.answered.real ? std::max(limit_.count, versions_[1]->count)
                                                       : limit_.count;
  }

  /// For a window, `span` is under `per`.
  [[nodiscard]] std::int64_t bound(const Request& first, const Request& last, Micros span) const {
    const std::int64_t count = loosest_count(last);
    switch (limit_.algorithm) {
      case Algorithm::token_bucket:
        return limit_.burst.value_or(count) + span * count / per_;
      case Algorithm::leaky_bucket:
        return limit_.cost + span * count / per_;
      case Algorithm::fixed_window:
        return !limit_.align.empty() && first.asked.store / per_ == last.answered.store / per_
                   ? count
                   : 2 * count + leased(count, span);
      default:
        return count + leased(count, span);
    }
  }

  /// What nodes may hold from before a span of this length: under a tenth of the limit each.
  [[nodiscard]] std::int64_t leased(std::int64_t count, Micros span) const {
    return span + sync_ < per_ ? 0 : (count * history_.scenario.nodes - 1) / 10;
  }

  /// A bucket may get back as much too much as it earns while overlapping give-backs are out.
  [[nodiscard]] Micros overlap_at(const Request& first) const {
    for (const Request* out : given_back_) {
      if (out->asked.real > first.asked.real) break;
      const auto overlaps = [&](const Request* other) {
        return other != out && other->asked.real <= out->landed && out->asked.real <= other->landed;
      };
      if (out->landed < first.asked.real || std::ranges::none_of(given_back_, overlaps)) continue;
      // An excess is handed on along a chain of them, but no refund is larger than its spending.
      const auto is_out = [&](const Request* one) {
        return one->asked.real <= first.asked.real && one->landed >= first.asked.real;
      };
      const Micros still_out =
          std::ranges::count_if(given_back_, is_out) * limit_.cost * per_ / limit_.count;
      const Micros chained = first.asked.fastest - start_of_chain(*out).asked.fastest;
      return std::max<Micros>(
          {first.asked.fastest - out->asked.fastest, std::min(chained, still_out), 0});
    }
    return 0;
  }

  /// The earliest give-back from which one or another was out all the time until `last` was asked.
  [[nodiscard]] const Request& start_of_chain(const Request& last) const {
    const Request* start = &last;
    for (const Request* one : std::views::reverse(given_back_)) {
      if (one < start && one->landed >= start->asked.real) start = one;
    }
    return *start;
  }

  /// No window opens before the key's first request, unless on a calendar or a shared counter.
  void check_first_windows(const Requests& counted) {
    if (!limit_.align.empty() || history_.scenario.max_keys < default_max_keys) return;
    const Request& first = *requests_.front();
    std::int64_t spent = 0;
    for (const Request* last : counted) {
      const std::int64_t windows = (last->answered.fastest - first.asked.fastest) / per_ + 1;
      const std::int64_t most = windows * loosest_count(*last);
      spent += limit_.cost;
      if (spent > most) return blame(spent, most, first, *last);
    }
  }

  void blame(std::int64_t spent, std::int64_t most, const Request& first, const Request& last) {
    const Request* all = history_.requests.data();
    verdict_.blame(fmt::format("{} admitted {} permits from r{} to r{}, where it allows {}",
                               limit_.name, spent, &first - all, &last - all, most),
                   first.asked.real - per_, last.answered.real);
  }

  const History& history_;
  Versions versions_;
  const Limit& limit_;
  Micros per_;
  Micros sync_;
  const Requests& requests_;
  /// Those that may have been charged and then refunded.
  Requests given_back_;
  Verdict& verdict_;
};

}  // namespace

Verdict check_limits(const History& history) {
  Verdict verdict;
  history.for_each_limit([&](const std::string& name, const Policy&, Versions versions) {
    std::map<int, Requests> by_subject;
    for (const Request& request : history.requests) {
      if (request.falls_under(name))
        by_subject[request.subject(versions[0]->key)].push_back(&request);
    }
    for (const auto& [subject, requests] : by_subject)
      Account(history, versions, requests, verdict).check();
  });
  return verdict;
}

}  // namespace sluice::simulation
