#include "adapters/scenario.hpp"

#include <stdexcept>
#include <utility>

namespace sluice::test {

Engine& shared_engine() {
  static Engine engine;
  return engine;
}

Scenario::~Scenario() {
  running.reset();
  shared_engine() = Engine();
}

void Scenario::serve(const std::string& policy, const std::string& settings) {
  const std::string match = policy.starts_with("match:") ? "" : "match: /**, ";
  Rules rules = parse_rules(settings + "\npolicies: { p: { " + match + policy + " } }", "rules",
                            {.fields = {"probe"}});
  const FieldReader probe = [this](const Call& /*call*/) { return std::to_string(++probes); };
  Engine& engine = shared_engine();
  engine = Engine({.fields = {{"probe", probe}}, .clock = clock, .log = [](auto, auto) {}});

  Policy declared = rules.policies.at("p");
  if (!match.empty()) declared.match.clear();
  if (GetParam().declares_policy) rules.policies.clear();
  engine.load(rules);
  running = GetParam().start(
      {rules, GetParam().declares_policy ? Checkpoint(engine, "p", declared) : Checkpoint(engine),
       [this](const AppRequest& request) { return run_handler(request); }});
}

void Scenario::handle(App app) {
  const std::scoped_lock lock(mutex_);
  app_ = std::move(app);
}

void Scenario::answer(AppReply reply) {
  handle([reply = std::move(reply)](const AppRequest& /*request*/) { return reply; });
}

void Scenario::crash() {
  handle([](const AppRequest& /*request*/) -> AppReply { throw std::runtime_error("a bug"); });
}

std::vector<AppRequest> Scenario::handled() const {
  const std::scoped_lock lock(mutex_);
  return handled_;
}

AppReply Scenario::run_handler(const AppRequest& request) {
  const std::scoped_lock lock(mutex_);
  handled_.push_back(request);
  return app_(request);
}

}  // namespace sluice::test
