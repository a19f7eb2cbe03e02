#include "store/redis/dispatcher.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "text/ascii.hpp"

namespace sluice::detail::redis {
namespace {

// A call is kept short enough that Redis works on one while this node handles the last, and that it
// delays Redis's other clients by well under a millisecond.
constexpr std::size_t max_call_jobs = 32;
constexpr std::size_t max_call_weight = 256;
/// Of a window with many cells, which is copied whole if its key holds another limit too.
constexpr std::size_t long_section_weight = 32;
constexpr std::size_t max_round_jobs = 512;
constexpr std::size_t max_calls_for_extra_round = 4;
constexpr int max_resends = 8;

/// About how much work a job's part is for Redis, in ordinary operations.
std::size_t weight_of(Job& job) {
  std::size_t weight = 0;
  job.for_each_in_part([&](const Job::Operation& operation, std::string_view) {
    const auto* meter =
        operation.charge ? static_cast<const RedisMeter*>(operation.charge->meter) : nullptr;
    weight += meter && meter->section() != 0 && meter->is_long_log() ? long_section_weight : 1;
  });
  return weight;
}

/// Whether an error has this code. Redis 6 wraps those that a script met in one of its own.
bool has_code(std::string_view error, std::string_view code) {
  const std::size_t at = error.find(code);
  return at == 0 || (at != std::string_view::npos && error[at - 1] == '-');
}

/// Errors that Redis gives before a script's first write.
bool ran_nothing(std::string_view error) {
  constexpr std::array<std::string_view, 10> codes{
      "OOM ",         "BUSY ",    "LOADING ",    "READONLY ", "MASTERDOWN ",
      "CLUSTERDOWN ", "MISCONF ", "NOREPLICAS ", "NOPERM ",   "NOAUTH "};
  return std::ranges::any_of(codes, [&](std::string_view code) { return has_code(error, code); });
}

}  // namespace

Dispatcher::Dispatcher(EventLoop& loop, const Settings& settings, LogSink log,
                       std::shared_ptr<const Clock> clock,
                       std::function<void(std::size_t)> finished)
    : loop_(loop),
      clock_(std::move(clock)),
      finished_(std::move(finished)),
      log_(std::move(log)),
      health_(log_),
      topology_(loop, settings, [this] { topology_changed(); }),
      subscriptions_(loop, settings, topology_),
      batch_(clock_.get()) {}

void Dispatcher::start(Jobs& jobs) {
  for (auto& job : jobs) route(std::move(job));
  jobs.clear();
  pump();
}

void Dispatcher::route(std::unique_ptr<Job> job) {
  const Job::Cut cut = job->migrating          ? Job::Cut::by_key
                       : topology_.clustered() ? Job::Cut::by_slot
                                               : Job::Cut::none;
  while (job->choose_part(cut)) {
    const std::shared_ptr<Link>& link = job->asked ? job->asked : topology_.owner(job->slot());
    if (link && link->is_up()) {
      if (job->needs_replica()) {
        if (!std::exchange(has_claims_, true)) watch_replicas();
        link->replication().watch(log_);
        // A renewal still goes, as it keeps others out for as long as this primary lasts.
        if (link->replication().is_stalled() && job->action() == Action::spend) {
          job->settle_part(GroupStatus::not_sent);
          continue;
        }
      }
      Lane& lane = lanes_[link];
      return lane.queue.push_back(std::move(job));
    }
    if (link ? link->state() == Link::State::connecting : topology_.searching())
      return parked_.push_back(std::move(job));
    job->settle_part(GroupStatus::not_sent);
  }
  settled_.push_back(std::move(job));
}

void Dispatcher::pump() {
  for (auto& [link, lane] : lanes_) {
    const bool is_worth_it =
        lane.calls_in_flight == 0 || (lane.queue.size() >= min_extra_round_jobs &&
                                      lane.calls_in_flight < max_calls_for_extra_round);
    if (is_worth_it && !lane.queue.empty()) send_round(link, lane);
  }
  for (auto& job : settled_) std::exchange(job, nullptr)->finish();
  if (!settled_.empty()) finished_(settled_.size());
  settled_.clear();
}

void Dispatcher::send_round(const std::shared_ptr<Link>& link, Lane& lane) {
  const auto first = lane.queue.begin();
  const auto last =
      first + static_cast<std::ptrdiff_t>(std::min(lane.queue.size(), max_round_jobs));
  const bool clustered = topology_.clustered();
  if (clustered) {
    for (auto job = first; job != last; ++job) (*job)->place = job - first;
    std::ranges::sort(first, last, {},
                      [](const auto& job) { return std::pair(job->slot(), job->place); });
  }
  for (auto next = first; next != last;) {
    Call call{link, {}};
    call.jobs.reserve(std::min<std::size_t>(last - next, max_call_jobs));
    std::size_t weight = 0;
    const auto joins = [&](Job& job) {
      const Job& leader = *call.jobs.front();
      return call.jobs.size() < max_call_jobs && weight + weight_of(job) <= max_call_weight &&
             !leader.migrating && !job.migrating && (!clustered || job.slot() == leader.slot());
    };
    do {
      weight += weight_of(**next);
      call.jobs.push_back(std::move(*next++));
    } while (next != last && joins(**next));
    send(lane, std::move(call));
    // Redis answers all that it read together, so calls that leave apart keep both sides busy.
    if (lane.calls_in_flight == 1) link->connection().flush();
  }
  lane.queue.erase(first, last);
  link->connection().flush();
}

void Dispatcher::send(Lane& lane, Call call) {
  Connection& connection = call.link->connection();
  if (call.jobs.front()->asked) connection.send(command({"ASKING"}), [](const Reply*) {});
  batch_.clear();
  for (const auto& job : call.jobs) batch_.add(*job);
  const auto script =
      std::exchange(lane.has_script, true) ? Batch::Script::by_digest : Batch::Script::whole;
  ++lane.calls_in_flight;
  connection.send(batch_.command(script, topology_.clustered()),
                  [this, sent = std::make_shared<Call>(std::move(call))](const Reply* reply) {
                    answered(*sent, reply);
                  });
}

void Dispatcher::answered(Call& call, const Reply* reply) {
  if (reply != nullptr && reply->is_error()) {
    turned_down(call, reply->text());
  } else if (reply != nullptr && Batch::settle(call.jobs, reply->text())) {
    for (auto& job : call.jobs) {
      if (job->has_spent()) health_.call_wrote();
      job->needs_replica() ? await_replicas(call.link, std::move(job)) : route(std::move(job));
    }
  } else {
    if (reply != nullptr) health_.call_failed(*call.link, "the script's reply is garbled");
    fail(call.jobs, GroupStatus::unknown);
  }
  --lanes_[call.link].calls_in_flight;
  pump();
}

void Dispatcher::watch_replicas() {
  for (const auto& link : topology_.owners()) {
    if (link->is_up()) link->replication().watch(log_);
  }
}

void Dispatcher::await_replicas(const std::shared_ptr<Link>& link, std::unique_ptr<Job> job) {
  Replication& replication = link->replication();
  if (replication.is_stalled()) job->revoke();
  if (replication.is_stalled() || replication.needed() == 0) return route(std::move(job));
  const auto held = std::make_shared<Call>(Call{link, {}});
  held->jobs.push_back(std::move(job));
  replication.confirm([this, held](bool is_confirmed) {
    if (!is_confirmed) held->jobs.front()->revoke();
    start(held->jobs);
  });
}

void Dispatcher::turned_down(Call& call, std::string_view error) {
  if (error.starts_with("NOSCRIPT ")) {
    lanes_[call.link].has_script = false;
    return resend(call.jobs);
  }
  if (error.starts_with("MOVED ") || error.starts_with("ASK ") || error.starts_with("TRYAGAIN "))
    return redirect(call, error);
  fail(call.jobs, ran_nothing(error) ? GroupStatus::not_sent : GroupStatus::unknown);
  if (has_code(error, "READONLY ")) {
    // A new connection may find the new primary behind the same name. The link must not report it
    // from inside this call.
    loop_.post([weak = std::weak_ptr(call.link)] {
      if (const auto link = weak.lock(); link && link->is_up()) link->fail("it is a replica");
    });
  } else {
    health_.call_failed(*call.link, error);
  }
}

void Dispatcher::redirect(Call& call, std::string_view error) {
  const Endpoint target = redirection_target(error, call.link->endpoint());
  const bool is_moved = error.starts_with("MOVED ");
  if (is_moved) topology_.move(call.jobs.front()->slot(), target);
  for (const auto& job : call.jobs) {
    // While a slot migrates, only a call with one key is sure of a server that will run it.
    job->asked = job->migrating && error.starts_with("ASK ") ? topology_.link_to(target) : nullptr;
    job->migrating |= !is_moved;
  }
  resend(call.jobs);
}

void Dispatcher::fail(Jobs& jobs, GroupStatus status) {
  for (auto& job : jobs) {
    job->settle_part(status);
    route(std::move(job));
  }
}

void Dispatcher::resend(Jobs& jobs) {
  for (auto& job : jobs) {
    if (++job->resends > max_resends) job->settle_part(GroupStatus::not_sent);
    route(std::move(job));
  }
}

void Dispatcher::topology_changed() {
  const auto is_down = [](const auto& link) { return link->state() == Link::State::down; };
  is_down_ = !topology_.searching() && std::ranges::all_of(topology_.owners(), is_down);
  has_one_server_ = !topology_.searching() && !topology_.clustered();
  health_.observe(topology_);
  if (has_claims_) watch_replicas();
  subscriptions_.follow_topology();
  Jobs waiting = std::exchange(parked_, {});
  for (auto& [link, lane] : lanes_) {
    std::ranges::move(lane.queue, std::back_inserter(waiting));
    lane.queue.clear();
  }
  std::erase_if(lanes_, [](const auto& entry) { return entry.second.calls_in_flight == 0; });
  start(waiting);
}

}  // namespace sluice::detail::redis
