#include "tokens/envoy/rate_limits.hpp"

#include <algorithm>
#include <atomic>
#include <limits>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "tokens/envoy/messages.hpp"

namespace sluice::server::tokens {
namespace {

/// What one descriptor asks, and its answer.
struct Question {
  /// Null if no policy applies.
  const ServedPolicy* policy = nullptr;
  /// Borrowed only until it has been asked.
  Call call{};
  /// Whether it is to spend nothing.
  bool only_looks = false;
  Permit permit{std::nullopt};
};

/// Returns the value of the `policy` entry, if there is one.
std::optional<std::string_view> read_entries(const Fields& entries, Call& call) {
  std::optional<std::string_view> policy;
  for (const auto& [key, value] : entries) {
    const std::string_view after_dot = key.substr(key.find('.') + 1);
    if (key == "policy") {
      policy = value;
    } else if (key == "remote_address" || key == "ip") {
      call.ip = value;
    } else if (key == "user") {
      call.user = value;
    } else if (key.starts_with("header.")) {
      call.headers.push_back({after_dot, value});
    } else {
      call.params.push_back({key.starts_with("param.") ? after_dot : key, value});
    }
  }
  return policy;
}

/// Gives the error for a descriptor that cannot be asked.
std::optional<GrpcReply> pose(const Catalogue& catalogue, const RateLimitRequest& request,
                              const RateLimitRequest::Descriptor& descriptor, const GrpcWarn& warn,
                              Question& question) {
  const std::optional<std::string_view> named = read_entries(descriptor.entries, question.call);
  const std::string_view name = named.value_or(request.domain);
  const std::uint64_t hits = descriptor.hits_addend.value_or(std::max(request.hits_addend, 1U));
  question.only_looks = hits == 0;
  question.call.cost = static_cast<std::int64_t>(
      std::clamp<std::uint64_t>(hits, 1, std::numeric_limits<std::int64_t>::max()));
  question.policy = catalogue.find(name);
  if (question.policy == nullptr && named) {
    return GrpcReply{
        GrpcStatus::not_found,
        fmt::format("there is no policy {}; name one of the rule file's", cited(name))};
  }
  if (question.policy == nullptr) {
    warn("a descriptor is not limited",
         fmt::format("it has no \"policy\" entry, and its domain {} is no policy's name",
                     cited(name)));
  } else if (!question.policy->awaits_outcome.empty()) {
    return GrpcReply{GrpcStatus::failed_precondition,
                     fmt::format("policy {} has {}, which needs an outcome that Envoy does not "
                                 "tell; name a policy that has only limits",
                                 cited(name), question.policy->awaits_outcome)};
  } else if (descriptor.has_limit) {
    warn("a descriptor's own limit is ignored",
         fmt::format("policy {} applies; use its overrides instead", cited(name)));
  }
  return std::nullopt;
}

/// The questions of one request, which are asked together.
class Verdict : public std::enable_shared_from_this<Verdict> {
 public:
  Verdict(std::shared_ptr<const Catalogue> catalogue, std::vector<Question> questions,
          GrpcRespond respond)
      : catalogue_(std::move(catalogue)),
        questions_(std::move(questions)),
        respond_(std::move(respond)) {}

  void ask() {
    for (Question& question : questions_) {
      if (question.policy == nullptr) continue;
      ++awaited_;
      AdmitCallback answered = [self = shared_from_this(), &question](Permit permit) {
        question.permit = std::move(permit);
        self->arrive(&Verdict::give_back);
      };
      const Guard& guard = question.policy->guard;
      questions_.size() > 1 || question.only_looks
          ? guard.admit_refundably(question.call, std::move(answered))
          : guard.admit(question.call, std::move(answered));
    }
    arrive(&Verdict::give_back);
  }

 private:
  /// The last of a step's parts to arrive takes the next step.
  void arrive(void (Verdict::*next)()) {
    if (--awaited_ > 0) return;
    awaited_ = 1;
    (this->*next)();
  }

  void give_back() {
    for (const Question& question : questions_) {
      if (question.permit) continue;
      if (refusal_ == nullptr ||
          question.permit.rejection().retry_after > refusal_->rejection().retry_after)
        refusal_ = &question.permit;
    }
    for (Question& question : questions_) {
      if (!is_given_back(question)) continue;
      ++awaited_;
      question.permit.finish(Outcome::not_started, {},
                             [self = shared_from_this()] { self->arrive(&Verdict::reply); });
    }
    arrive(&Verdict::reply);
  }

  [[nodiscard]] bool is_given_back(const Question& question) const {
    return question.permit && (refusal_ != nullptr || question.only_looks);
  }

  [[nodiscard]] RateLimitResponse::Status status_of(const Question& question) const {
    const Permit& permit = question.permit;
    std::optional<Quota> quota = permit.quota();
    if (quota && is_given_back(question))
      quota->remaining += std::min(question.call.cost, quota->limit - quota->remaining);
    if (quota && !permit) quota->reset = std::max(quota->reset, permit.rejection().retry_after);
    return {!permit, quota};
  }

  void reply() {
    RateLimitResponse response;
    std::optional<Quota> tightest;
    for (const Question& question : questions_) {
      const auto& quota = response.statuses.emplace_back(status_of(question)).quota;
      if (quota && (!tightest || quota->remaining < tightest->remaining)) tightest = quota;
      if (refusal_ == nullptr) append_permit_headers(question.permit, response.request_headers);
    }
    const Route& style = catalogue_->unmatched();
    if (refusal_ != nullptr) {
      HttpReply refusal = style.refusal(*refusal_, {});
      response.response_headers = std::move(refusal.headers);
      response.body = std::move(refusal.body);
    } else {
      style.append_quota_headers(Permit(tightest), {}, response.response_headers);
    }
    respond_({GrpcStatus::ok, response.encode()});
  }

  std::shared_ptr<const Catalogue> catalogue_;
  std::vector<Question> questions_;
  GrpcRespond respond_;
  /// The step itself is one of its parts.
  std::atomic<std::size_t> awaited_ = 1;
  /// The one with the longest wait.
  const Permit* refusal_ = nullptr;
};

}  // namespace

void should_rate_limit(std::shared_ptr<const Catalogue> catalogue, std::string_view message,
                       const GrpcWarn& warn, GrpcRespond respond) {
  std::optional<RateLimitRequest> request;
  try {
    request.emplace(message);
  } catch (const std::invalid_argument& error) {
    return respond(
        {GrpcStatus::invalid_argument, fmt::format("the request is refused: {}", error.what())});
  }
  std::vector<Question> questions(request->descriptors.size());
  for (std::size_t i = 0; i < questions.size(); ++i) {
    if (auto error = pose(*catalogue, *request, request->descriptors[i], warn, questions[i]))
      return respond(std::move(*error));
  }
  std::make_shared<Verdict>(std::move(catalogue), std::move(questions), std::move(respond))->ask();
}

}  // namespace sluice::server::tokens
