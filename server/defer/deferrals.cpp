#include "defer/deferrals.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include <fmt/core.h>

#include "defer/sender.hpp"
#include "proxy/worker_context.hpp"

namespace sluice::server {
namespace {

constexpr std::string_view state_path = "/_sluice/deferred/";

bool asks_for_state(const HttpRequest& request) {
  return (request.method == "GET" || request.method == "HEAD") &&
         request.target.starts_with(state_path);
}

HttpReply state_reply(int status, const Deferred& call) {
  return {status, "Content-Type: application/json\r\nCache-Control: no-store\r\n",
          fmt::format(R"({{"id":"{}","state":"{}"{}}})", call.id, to_string(call.state),
                      call.status == 0 ? "" : fmt::format(R"(,"status":{})", call.status))};
}

HttpReply accepted(const std::string& id) {
  HttpReply reply = state_reply(202, {.id = id});
  reply.headers += fmt::format("Location: {}{}\r\n", state_path, id);
  return reply;
}

/// Asks every backlog about one id, and answers when the last has.
class Inquiry {
 public:
  Inquiry(std::size_t backlogs, Deferrals::Done done) : left_(backlogs), done_(std::move(done)) {}

  void hear(const Deferrer::Found& found) {
    {
      const std::lock_guard lock(mutex_);
      if (found.call) reply_ = state_reply(200, *found.call);
      if (!found.is_answered && reply_.status != 200)
        reply_ = problem_reply(503, "The store gave no answer.");
      if (--left_ > 0) return;
    }
    done_(Permit(Rejection{}), std::move(reply_));
  }

 private:
  std::mutex mutex_;
  std::size_t left_;
  Deferrals::Done done_;
  HttpReply reply_ = problem_reply(404, "No deferred request has this id, or it is forgotten.");
};

}  // namespace

struct Deferrals::Presence {
  std::mutex mutex;
  bool is_gone = false;
};

Deferrals::Deferrals(SharedContext& shared)
    : shared_(shared), presence_(std::make_shared<Presence>()) {}

void Deferrals::follow(const Rules& rules) {
  std::vector<std::shared_ptr<Deferrer>> done_with;
  const std::lock_guard lock(mutex_);
  if (draining_) return;
  done_with = std::exchange(retired_, {});
  std::ranges::copy_if(done_with, std::back_inserter(retired_),
                       [](const auto& deferrer) { return !deferrer->stopped(); });
  for (const auto& [name, policy] : rules.policies) {
    if (!policy.defer || policy.match.empty()) continue;
    const auto known = std::ranges::find(backlogs_, name, &Backlog::policy);
    if (known != backlogs_.end()) {
      if (known->settings == *policy.defer) continue;
      retired_.emplace_back(std::move(known->deferrer))->stop();
      backlogs_.erase(known);
    }
    const auto deliver = [this, repeat_safe = policy.defer->repeat_safe](const Delivery& delivery) {
      return send_to_upstream(shared_, delivery, repeat_safe, abandoned_);
    };
    backlogs_.push_back(
        {name, *policy.defer, std::make_shared<Deferrer>(shared_.engine, name, deliver)});
    has_backlogs_ = true;
  }
}

Deferrals::~Deferrals() {
  drain();
  abandoned_ = true;
  const std::lock_guard lock(presence_->mutex);
  presence_->is_gone = true;
}

std::shared_ptr<Deferrer> Deferrals::covering(const Route& route, const HttpRequest& request) {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find_if(
      backlogs_, [&](const Backlog& backlog) { return backlog.deferrer->covers(route, request); });
  return found == backlogs_.end() ? nullptr : found->deferrer;
}

bool Deferrals::concerns(const Route& route, const HttpRequest& request) {
  return has_backlogs_ && (asks_for_state(request) || covering(route, request) != nullptr);
}

void Deferrals::admit(Route& route, const HttpRequest& request, std::string_view head, Done done) {
  if (const std::shared_ptr<Deferrer> deferrer = covering(route, request)) {
    return deferrer->submit(route, request, head, [done = std::move(done)](Submission submission) {
      done(std::move(submission.permit),
           submission.id.empty() ? std::nullopt : std::optional(accepted(submission.id)));
    });
  }
  // The limits and lists of the path hold for a question too.
  const std::string_view rest = request.target.substr(state_path.size());
  route.admit(request,
              [this, presence = presence_, id = std::string(rest.substr(0, rest.find('?'))),
               done = std::move(done)](Permit permit) {
                if (!permit) return done(std::move(permit), std::nullopt);
                permit.finish(Outcome::success, {}, [] {});
                const std::lock_guard lock(presence->mutex);
                presence->is_gone ? done(Permit({.reason = Reason::unavailable}), std::nullopt)
                                  : report(id, done);
              });
}

void Deferrals::report(const std::string& id, const Done& done) {
  const std::lock_guard lock(mutex_);
  const auto inquiry = std::make_shared<Inquiry>(backlogs_.size(), done);
  for (const Backlog& backlog : backlogs_)
    backlog.deferrer->find(id, [inquiry](const Deferrer::Found& found) { inquiry->hear(found); });
}

void Deferrals::drain() {
  const std::lock_guard lock(mutex_);
  draining_ = true;
  for (const Backlog& backlog : backlogs_) backlog.deferrer->stop();
}

bool Deferrals::finished() const {
  const std::lock_guard lock(mutex_);
  return std::ranges::all_of(backlogs_, &Deferrer::stopped, &Backlog::deferrer) &&
         std::ranges::all_of(retired_, &Deferrer::stopped);
}

}  // namespace sluice::server
