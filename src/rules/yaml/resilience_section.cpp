#include "rules/yaml/sections.hpp"

namespace sluice::detail::yaml {

void read(const Value& value, Retry& out) {
  read_fields(value, {
                         {"attempts", out.attempts},
                         {"backoff", out.backoff},
                         {"factor", out.factor},
                         {"max_backoff", out.max_backoff},
                         {"jitter", out.jitter},
                         {"budget", out.budget},
                         {"budget_burst", out.budget_burst},
                     });
}

void read(const Value& value, Breaker& out) {
  read_fields(value, {
                         {"failure_ratio", out.failure_ratio},
                         {"min_calls", out.min_calls},
                         {"window", out.window},
                         {"open_for", out.open_for},
                         {"failure_count", out.failure_count},
                         {"slow_call", out.slow_call},
                         {"slow_ratio", out.slow_ratio},
                         {"probes", out.probes},
                         {"probe_timeout", out.probe_timeout},
                     });
}

}  // namespace sluice::detail::yaml
