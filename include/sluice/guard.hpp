#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>

#include <sluice/call.hpp>
#include <sluice/permit.hpp>

namespace sluice {

namespace detail {
struct Plan;
}

/// Called once with the answer: before `admit` returns if nothing had to be waited for, and
/// otherwise on a thread of the engine, where it must neither block nor throw.
using AdmitCallback = std::function<void(Permit)>;

/// What `Guard::run` gives: the function's value, or why the function did not run.
template <class Value>
class [[nodiscard]] Result {
 public:
  Result(Permit permit, std::optional<Value> value)
      : permit_(std::move(permit)), value_(std::move(value)) {}

  explicit operator bool() const { return value_.has_value(); }
  /// Throws `std::bad_optional_access` if the call was refused.
  [[nodiscard]] Value& value() { return value_.value(); }
  [[nodiscard]] const Value& value() const { return value_.value(); }
  Value& operator*() { return value(); }
  const Value& operator*() const { return value(); }
  [[nodiscard]] const Rejection& rejection() const { return permit_.rejection(); }
  [[nodiscard]] const std::optional<Quota>& quota() const { return permit_.quota(); }

 private:
  Permit permit_;
  std::optional<Value> value_;
};

/// One policy, ready to decide calls. Thread-safe and cheap to copy; it may outlive its engine.
class Guard {
 public:
  /// Decides a call, and blocks while that needs the network.
  Permit admit(const Call& call) const;
  /// Decides a call without blocking.
  void admit(const Call& call, AdmitCallback done) const;
  /// The same, with a permit that gives its quota back if it is finished as `not_started`, whatever
  /// the policy. For a call that something else may yet refuse.
  void admit_refundably(const Call& call, AdmitCallback done) const;

  /// Runs `work` if the call is admitted, and finishes the permit: as a failure if it throws. Work
  /// that takes the `Permit&` may read its fence, or finish it in its own way. A `void` function
  /// gives `std::monostate`, and a `std::string` is the reply that is kept for duplicates.
  template <class Work>
  auto run(const Call& call, Work&& work) const {
    Permit permit = admit(call);
    const auto perform = [&]() -> decltype(auto) {
      if constexpr (std::is_invocable_v<Work, Permit&>) {
        return std::invoke(std::forward<Work>(work), permit);
      } else {
        return std::invoke(std::forward<Work>(work));
      }
    };
    using Returned = std::remove_cvref_t<decltype(perform())>;
    using Value = std::conditional_t<std::is_void_v<Returned>, std::monostate, Returned>;
    std::optional<Value> value;
    if (permit) {
      if constexpr (std::is_void_v<Returned>) {
        perform();
        value.emplace();
      } else {
        value.emplace(perform());
      }
      if constexpr (std::is_same_v<Value, std::string>) permit.finish(Outcome::success, *value);
      permit.finish(Outcome::success);
    }
    return Result<Value>(std::move(permit), std::move(value));
  }

 private:
  friend class Deferrer;
  friend class Engine;
  explicit Guard(std::shared_ptr<const detail::Plan> plan) : plan_(std::move(plan)) {}

  std::shared_ptr<const detail::Plan> plan_;
};

}  // namespace sluice
