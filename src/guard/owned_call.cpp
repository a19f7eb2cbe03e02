#include "guard/owned_call.hpp"

namespace sluice::detail {

void OwnedCall::keep_fields(const auto& from, auto& to) {
  for (const Field& field : from) to.push_back({keep(field.name), keep(field.value)});
}

OwnedCall::OwnedCall(std::span<const Applied> policies, const Call& call) {
  call_.ip = keep(call.ip);
  call_.user = keep(call.user);
  call_.cost = call.cost;
  keep_fields(call.params, call_.params);
  keep_fields(call.headers, call_.headers);
  if (const HttpRequest* http = call.http) {
    keep_fields(http->headers, http_headers_);
    http_ = {keep(http->method), keep(http->target), http_headers_, keep(http->body),
             keep(http->peer)};
    call_.http = &http_;
  }
  for (const auto& [plan, pattern, lock_wait] : policies) {
    plans_.push_back(plan->shared_from_this());
    const auto& values = path_values_.emplace_back(pattern.values.begin(), pattern.values.end());
    policies_.push_back({plan, {keep(pattern.text), values}, lock_wait});
  }
}

}  // namespace sluice::detail
