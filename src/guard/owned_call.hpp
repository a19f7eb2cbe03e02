#pragma once

#include <deque>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/call.hpp>

#include "guard/order.hpp"

namespace sluice::detail {

/// A deep copy of a call and its policies, for a call that must be read after `admit` returns.
class OwnedCall {
 public:
  OwnedCall(std::span<const Applied> policies, const Call& call);
  OwnedCall(const OwnedCall&) = delete;
  OwnedCall& operator=(const OwnedCall&) = delete;

  [[nodiscard]] const Call& call() const { return call_; }
  [[nodiscard]] std::span<const Applied> policies() const { return policies_; }

 private:
  std::string_view keep(std::string_view text) { return texts_.emplace_back(text); }
  void keep_fields(const auto& from, auto& to);

  std::deque<std::string> texts_;
  std::vector<Field> http_headers_;
  HttpRequest http_;
  Call call_;
  std::vector<std::shared_ptr<const Plan>> plans_;
  std::deque<std::vector<PathValue>> path_values_;
  std::vector<Applied> policies_;
};

}  // namespace sluice::detail
