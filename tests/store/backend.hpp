#pragma once

#include <functional>
#include <memory>
#include <ostream>
#include <string>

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
};

inline void PrintTo(const Backend& backend, std::ostream* out) { *out << backend.name; }

/// Policies on a chosen store, which an `Engine` does not offer.
class Policies {
 public:
  explicit Policies(std::shared_ptr<detail::Store> store,
                    const std::shared_ptr<const Clock>& clock = {})
      : context_(std::make_shared<detail::Context>(
            EngineOptions{}, std::make_shared<detail::Runtime>(
                                 std::move(store),
                                 detail::Runtime::Options{.clock = clock, .store_clock = clock}))) {
  }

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

  std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>();
  Policies policies{GetParam().open(clock), clock};
};

}  // namespace sluice::test
