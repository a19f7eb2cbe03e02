#pragma once

#include <stdexcept>
#include <string>

#include <sluice/callers.hpp>
#include <sluice/engine.hpp>

namespace sluice::test {

/// An engine with these policies loaded, and its operator.
struct Shop {
  explicit Shop(const std::string& policies, EngineOptions options = {})
      : engine(quiet(std::move(options))) {
    engine.load(parse_rules(
        "phone_country: 86\nuser: {header: X-User}\ntrusted_proxies: [10.9.9.9]\npolicies:\n" +
            policies,
        "rules", {.fields = {"tenant"}}));
  }

  Permit admit(std::string_view policy, const Call& call) const {
    return std::as_const(engine).guard(policy).admit(call);
  }
  /// How many of that many calls pass.
  int passes(std::string_view policy, const Call& call, int calls = 1) const {
    int passed = 0;
    while (calls-- > 0) passed += static_cast<bool>(admit(policy, call));
    return passed;
  }
  void fail(std::string_view policy, const Call& call) const {
    admit(policy, call).finish(Outcome::failure);
  }
  [[nodiscard]] CallerReport inspect(const CallerFields& fields) const {
    return callers.inspect({fields}).value();
  }
  CallerReport reset(const CallerFields& fields) const { return callers.reset({fields}).value(); }

  Engine engine;
  Callers callers{engine};

 private:
  static EngineOptions quiet(EngineOptions options) {
    options.log = [](LogLevel, std::string_view) {};
    options.fields["tenant"] = [](const Call& call) { return std::string(call.user) + "'s"; };
    return options;
  }
};

}  // namespace sluice::test
