#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <variant>

#include <sluice/clock.hpp>
#include <sluice/outbound.hpp>
#include <sluice/permit.hpp>

namespace sluice {

namespace detail {

/// Calls `function`, with `argument` if it takes it. Nothing is returned as `std::monostate`.
template <class Function, class Argument>
auto value_of(Function& function, Argument& argument) {
  if constexpr (!std::is_invocable_v<Function&, Argument&>) {
    const auto plain = [&function](Argument&) { return std::invoke(function); };
    return value_of(plain, argument);
  } else if constexpr (std::is_void_v<std::invoke_result_t<Function&, Argument&>>) {
    std::invoke(function, argument);
    return std::monostate();
  } else {
    return std::invoke(function, argument);
  }
}

}  // namespace detail

/// Why a call to a `Dependency` has no value.
struct CallFailure {
  GiveUp why = GiveUp::failed;
  /// When the breaker, the limit or the dependency said to come back; zero if none did.
  Duration retry_after{};
  /// How many attempts were made. If none, the work was certainly not done.
  std::int64_t attempts = 0;
  /// What the last attempt threw, if anything.
  std::exception_ptr error{};
  /// The guard's refusal, if that ended the call.
  std::optional<Rejection> rejection{};

  /// Throws `error` if it ended the call, and otherwise a `CallError`.
  [[noreturn]] void raise() const;
};

class CallError : public std::runtime_error {
 public:
  explicit CallError(const CallFailure& failure);

  [[nodiscard]] GiveUp why() const { return why_; }
  [[nodiscard]] Duration retry_after() const { return retry_after_; }

 private:
  GiveUp why_;
  Duration retry_after_;
};

/// What a `Dependency` gives: the work's value, or why there is none.
template <class Value>
class [[nodiscard]] Answer {
 public:
  Answer(std::in_place_t, Value value) : held_(std::in_place_index<0>, std::move(value)) {}
  explicit Answer(CallFailure failure) : held_(std::in_place_index<1>, std::move(failure)) {}

  explicit operator bool() const { return held_.index() == 0; }
  /// Throws `std::bad_variant_access` if the call succeeded.
  [[nodiscard]] const CallFailure& failure() const { return std::get<1>(held_); }

  /// Throws as `CallFailure::raise` does if there is none.
  Value& value() & { return checked(*this); }
  const Value& value() const& { return checked(*this); }
  Value value() && { return std::move(checked(*this)); }

  /// The value, or else a fallback.
  [[nodiscard]] Value value_or(Value fallback) const& {
    return *this ? value() : std::move(fallback);
  }
  [[nodiscard]] Value value_or(Value fallback) && {
    return *this ? std::move(value()) : std::move(fallback);
  }

  /// The value, or else what `fallback` returns. It may take the `CallFailure`.
  template <class Fallback>
  Value or_else(Fallback&& fallback) const& {
    if (*this) return value();
    return detail::value_of(fallback, failure());
  }
  template <class Fallback>
  Value or_else(Fallback&& fallback) && {
    if (*this) return std::move(value());
    return detail::value_of(fallback, failure());
  }

 private:
  static auto& checked(auto& self) {
    if (!self) self.failure().raise();
    return std::get<0>(self.held_);
  }

  std::variant<Value, CallFailure> held_;
};

}  // namespace sluice
