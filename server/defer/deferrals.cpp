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

Deferrals::Deferrals(SharedContext& shared, const Rules& rules)
    : presence_(std::make_shared<Presence>()) {
  for (const auto& [name, policy] : rules.policies) {
    if (!policy.defer || policy.match.empty()) continue;
    const bool repeat_safe = policy.defer->repeat_safe;
    deferrers_.emplace_back(shared.engine, name,
                            [this, &shared, repeat_safe](const Delivery& delivery) {
                              return send_to_upstream(shared, delivery, repeat_safe, abandoned_);
                            });
  }
}

Deferrals::~Deferrals() {
  drain();
  abandoned_ = true;
  const std::lock_guard lock(presence_->mutex);
  presence_->is_gone = true;
}

Deferrer* Deferrals::covering(const Route& route, const HttpRequest& request) {
  const auto found = std::ranges::find_if(
      deferrers_, [&](const Deferrer& deferrer) { return deferrer.covers(route, request); });
  return found == deferrers_.end() ? nullptr : &*found;
}

bool Deferrals::concerns(const Route& route, const HttpRequest& request) {
  return !deferrers_.empty() && (asks_for_state(request) || covering(route, request) != nullptr);
}

void Deferrals::admit(Route& route, const HttpRequest& request, std::string_view head, Done done) {
  if (Deferrer* deferrer = covering(route, request)) {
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
  const auto inquiry = std::make_shared<Inquiry>(deferrers_.size(), done);
  for (Deferrer& deferrer : deferrers_)
    deferrer.find(id, [inquiry](const Deferrer::Found& found) { inquiry->hear(found); });
}

void Deferrals::drain() {
  for (Deferrer& deferrer : deferrers_) deferrer.stop();
}

bool Deferrals::finished() const { return std::ranges::all_of(deferrers_, &Deferrer::stopped); }

}  // namespace sluice::server
