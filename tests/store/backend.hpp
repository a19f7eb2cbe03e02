#pragma once

#include <functional>
#include <future>
#include <memory>
#include <ostream>
#include <string>
#include <thread>

#include <gtest/gtest.h>
#include <sluice/clock.hpp>

#include "guard/driver.hpp"
#include "guard/plan.hpp"
#include "store/store.hpp"

namespace sluice::test {

/// One kind of store under the contract suite.
struct Backend {
  std::string name;
  /// An empty store that runs on this clock.
  std::function<std::shared_ptr<detail::Store>(std::shared_ptr<const Clock>)> open;
  /// Redis ends claims by its own clock, whatever the store's is.
  bool is_redis = false;
};

inline void PrintTo(const Backend& backend, std::ostream* out) { *out << backend.name; }

inline constexpr std::string_view partner_secret = "a-secret-that-is-long-enough-for-any-scheme";

/// Policies on a chosen store, which an `Engine` does not offer.
class Policies {
 public:
  explicit Policies(std::shared_ptr<detail::Store> store,
                    const std::shared_ptr<const Clock>& clock = {}, bool is_shared = false)
      : context_(std::make_shared<detail::Context>(
            EngineOptions{.phone_country = 86,
                          .apps = {{"partner", {{std::string(partner_secret)}}}}},
            std::make_shared<detail::Runtime>(
                std::move(store), detail::Runtime::Options{is_shared, clock, clock}))) {}

  using Declared = std::shared_ptr<const detail::Plan>;

  [[nodiscard]] Declared declare(const Policy& policy, std::string_view name = "policy") const {
    return std::make_shared<detail::Plan>(name, policy, context_);
  }

 private:
  std::shared_ptr<const detail::Context> context_;
};

inline constexpr std::string_view ann = "203.0.113.5";
inline constexpr std::string_view bob = "203.0.113.6";

inline Permit admit(const Policies::Declared& plan, const Call& call = {.ip = ann}) {
  const detail::Applied applied{plan.get()};
  return detail::admit_blocking({&applied, 1}, call);
}

inline std::future<Permit> admit_later(const Policies::Declared& plan,
                                       const Call& call = {.ip = ann}) {
  const auto promise = std::make_shared<std::promise<Permit>>();
  const detail::Applied applied{plan.get()};
  detail::admit_with_callback({&applied, 1}, call,
                              [promise](Permit permit) { promise->set_value(std::move(permit)); });
  return promise->get_future();
}

/// 200, or the status of the refusal.
inline int status(const Permit& permit) { return permit ? 200 : permit.rejection().status(); }

/// Admits a call, and ends it so. Returns its status.
inline int attempt(const Policies::Declared& plan, Outcome outcome,
                   const Call& call = {.ip = ann}) {
  Permit permit = admit(plan, call);
  permit.finish(outcome);
  return status(permit);
}

/// How many of `calls` pass.
inline int passes(const Policies::Declared& plan, int calls, const Call& call = {.ip = ann}) {
  int passed = 0;
  for (int i = 0; i < calls; ++i) passed += static_cast<bool>(admit(plan, call));
  return passed;
}

/// What every store must do.
class StoreContract : public testing::TestWithParam<Backend> {
 protected:
  Policies::Declared declare(std::vector<Limit> limits, std::string_view name = "policy") {
    return policies.declare({.limits = std::move(limits)}, name);
  }

  /// Lets time pass for claims too.
  void elapse(Duration time) {
    clock->advance(time);
    if (GetParam().is_redis) std::this_thread::sleep_for(time + std::chrono::milliseconds(2));
  }

  std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>();
  Policies policies{GetParam().open(clock), clock, GetParam().is_redis};
};

}  // namespace sluice::test
