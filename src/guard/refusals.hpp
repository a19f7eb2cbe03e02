#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include <sluice/permit.hpp>

#include "guard/order.hpp"

// The wording of each refusal that an admission gives.
namespace sluice::detail {

[[nodiscard]] RejectionPtr boxed(Rejection&& rejection);

[[nodiscard]] Rejection forbidden();
[[nodiscard]] Rejection store_unavailable();
/// Logs the cause, which the caller does not learn.
[[nodiscard]] Rejection unauthorized(const Plan& plan, std::string_view cause, std::string_view app,
                                     std::string_view detail);
[[nodiscard]] Rejection overloaded(const Plan& plan);
[[nodiscard]] RejectionPtr over_limit(const Order::ChargeSource& source, Micros wait);
/// For one of the order's claims that is another's, but not a nonce.
[[nodiscard]] Rejection claim_taken(const Order& order, std::size_t index);

}  // namespace sluice::detail
