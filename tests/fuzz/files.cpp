// Files that Sluice reads.
#include <sluice/error.hpp>

#include "fuzz/target.hpp"
#include "support/temp_dir.hpp"

namespace sluice::fuzz {
namespace {

void read_rule_file(std::string_view text) {
  Rules rules;
  try {
    rules = parse_rules(text, "/nonexistent/rules");
  } catch (const ConfigError& mistake) {
    return require(mistake.where().starts_with("/nonexistent/rules:"), "a mistake has a line");
  }
  // Loading these would reach outside the process.
  if (rules.store || rules.decision_log) return;
  Engine engine = quiet_engine();
  engine.load(rules);
}

}  // namespace

std::vector<Target> file_targets() {
  return {{"rules",
           read_rule_file,
           {test::read_file(SLUICE_SOURCE_DIR "/examples/rules.yaml"),
            test::read_file(SLUICE_SOURCE_DIR "/examples/gateways/rules.yaml"), R"(
user: { jwt: { secret: &s 0123456789abcdef0123456789abcdef } }
apps: { a: { secrets: [*s] } }
refusal: { status: 200, body: '{"code":{code}}', codes: { limited: 1 } }
policies:
  a:
    match: GET /a/{id}
    exempt: { user: [a] }
    signature: { scheme: rfc9421, max_age: 60s }
    concurrency: { max: 5, adaptive: true }
    upstream: { url: "http://a", retry: { attempts: 2 }, breaker: { failure_ratio: 50% } }
    fallback: { last_good: 5m, reply: { status: 200, body: a } }
    limits:
      - { key: path.id, count: 9, per: 1d, algorithm: fixed_window, align: Asia/Shanghai, overrides: { a: 2 } }
      - { key: user or ip, algorithm: leaky_bucket, max_wait: 1s, warm_up: 9s, ban: { duration: 1m, factor: 2 } }
)"}}};
}

}  // namespace sluice::fuzz
