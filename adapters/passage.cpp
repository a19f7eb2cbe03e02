// A passage's decision and conclusion. See also passage_body.cpp.
#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <sluice/passage.hpp>

#include "guard/owned_call.hpp"
#include "guard/report.hpp"
#include "guard/ruleset.hpp"
#include "key/headers.hpp"
#include "text/header_value.hpp"
#include "text/printable.hpp"
#include "thread/signal.hpp"

namespace sluice {
namespace {

constexpr int first_server_error = 500;

std::string description_of(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const std::exception& error) {
    return detail::printable(error.what());
  } catch (...) {
    return "something that is no std::exception";
  }
}

}  // namespace

Field take_header(std::string_view& lines) {
  std::string_view line = detail::take_until(lines, '\n');
  line.remove_suffix(line.ends_with('\r') ? 1 : 0);
  const std::string_view name = detail::take_until(line, ':');
  return {name, detail::trim_blanks(line)};
}

std::optional<std::string_view> header_in(std::string_view lines, std::string_view name) {
  while (!lines.empty()) {
    const Field header = take_header(lines);
    if (detail::equals_ignoring_case(header.name, name)) return header.value;
  }
  return std::nullopt;
}

bool is_quota_header(std::string_view name) {
  if (name.starts_with("X-") || name.starts_with("x-")) name.remove_prefix(2);
  return name.starts_with("RateLimit") || detail::starts_with_ignoring_case(name, "ratelimit");
}

Passage::Passage(const Checkpoint& checkpoint, const HttpRequest& request,
                 std::vector<Field> headers)
    : headers_(std::move(headers)),
      request_{request.method, request.target, headers_, request.body, request.peer},
      route_(checkpoint.route(request_)) {
  const std::string_view admitted = route_.admitted_target(request.target);
  if (admitted.size() != request.target.size()) request_.target = new_target_.emplace(admitted);
}

Passage::~Passage() {
  if (!permit_ || (has_entered_ && !permit_->needs_finish())) return;
  permit_->finish(has_entered_ ? Outcome::unknown : Outcome::not_started, {}, [] {});
}

void Passage::refuse(Rejection rejection) {
  permit_.emplace(std::move(rejection));
  const auto& route = detail::RouteAccess::of(route_);
  const detail::Context& context = *route.rules->context;
  if (!context.runtime) return;
  std::vector<detail::Applied> policies;
  policies.reserve(route.matched.matches.size());
  for (const detail::RouteMatch& match : route.matched.matches)
    policies.push_back({&route.plan(match)});
  detail::Report report;
  report.open(&context.runtime->monitor, context.keys, {.http = &request_});
  report.close(policies, *permit_);
}

void Passage::decide() {
  if (!permit_) {
    using detail::Admission;
    permit_.emplace(detail::RouteAccess::admit(route_, request_, Admission::Strikes::counted,
                                               Admission::Refunds::if_holding));
  }
  answer_.arrive();
}

bool Passage::start_deciding() {
  if (permit_) {
    answer_.arrive();
    return true;
  }
  route_.admit(request_, [this](Permit permit) {
    permit_.emplace(std::move(permit));
    answer_.arrive();
  });
  return answer_.has_arrived();
}

bool Passage::enter() {
  const std::string_view origin = detail::find_header(request_.headers, "Origin").text;
  if (!answer_.has_arrived()) {
    own_reply_ = route_.refusal(Permit(detail::cancellation()), origin);
    return false;
  }
  if (!*permit_) {
    own_reply_ = route_.fallback(request_, *permit_, permit_->rejection());
    stands_in_ = own_reply_ || permit_->rejection().replay;
    if (!own_reply_) own_reply_ = route_.refusal(*permit_, origin);
    return false;
  }
  route_.append_quota_headers(*permit_, origin, added_headers_);
  // A handler may change or consume the request, which a fallback reads afterwards.
  if (detail::RouteAccess::of(route_).most_specific(&detail::Ruleset::Exits::fallback) != nullptr) {
    kept_ = std::make_unique<detail::OwnedCall>(std::span<const detail::Applied>(),
                                                Call{.http = &request_});
  }
  has_entered_ = true;
  return true;
}

bool Passage::reads_reply(int status) const {
  return permit_->needs_finish() ||
         (kept_ && (status >= first_server_error || route_.remembered_reply_bytes() > 0));
}

std::size_t Passage::most_reply_bytes() const {
  return std::max(route_.remembered_reply_bytes(), route_.wanted_reply_bytes());
}

bool Passage::start_concluding(const HttpResponse& response) {
  if (kept_ && response.status >= first_server_error) {
    own_reply_ = route_.fallback(*kept_->call().http, *permit_,
                                 {.reason = Reason::upstream_failed, .trigger = Trigger::upstream});
    stands_in_ = own_reply_.has_value();
  }
  HttpResponse shown = response;
  if (own_reply_ || (shown.body && shown.body->size() > most_reply_bytes())) shown.body.reset();
  if (kept_) route_.remember(*kept_->call().http, *permit_, shown);
  answer_.reopen();
  route_.finish(*permit_, shown, [this] { answer_.arrive(); });
  return answer_.has_arrived();
}

void Passage::conclude(const HttpResponse& response) {
  if (start_concluding(response)) return;
  detail::Signal concluded;
  when_ready([&concluded] { concluded.raise(); });
  concluded.wait();
}

void Passage::log_exception(const std::exception_ptr& exception) const {
  const auto& runtime = detail::RouteAccess::of(route_).rules->context->runtime;
  if (!runtime) return;
  runtime->warn("exception",
                [&] { return fmt::format("a handler threw: {}", description_of(exception)); });
}

}  // namespace sluice
