#include <charconv>

#include "rules/yaml/hints.hpp"
#include "rules/yaml/sections.hpp"

namespace sluice::detail::yaml {
namespace {

/// From such as "0.5" or "50%".
void read_number(const Value& value, double& out) {
  const std::string& text = value.text("a number, such as 0.5");
  const bool percent = text.ends_with('%');
  const char* end = text.data() + text.size() - (percent ? 1 : 0);
  const auto [stop, error] = std::from_chars(text.data(), end, out);
  if (error != std::errc() || stop != end)
    value.fail(lookalike_problem(text).value_or("is not a number; write one such as 0.5"));
  if (percent) out /= 100;
}

void read_ratio(const Value& value, std::optional<double>& out) {
  read_number(value, out.emplace());
}

}  // namespace

void read(const Value& value, Retry& out) {
  read_fields(value, {
                         {"attempts", out.attempts},
                         {"backoff", out.backoff},
                         {"factor", out.factor, read_number},
                         {"max_backoff", out.max_backoff},
                         {"jitter", out.jitter, read_number},
                         {"budget", out.budget, read_number},
                         {"budget_burst", out.budget_burst},
                     });
}

void read(const Value& value, Breaker& out) {
  read_fields(value, {
                         {"failure_ratio", out.failure_ratio, read_ratio},
                         {"min_calls", out.min_calls},
                         {"window", out.window},
                         {"open_for", out.open_for},
                         {"failure_count", out.failure_count},
                         {"slow_call", out.slow_call},
                         {"slow_ratio", out.slow_ratio, read_ratio},
                         {"probes", out.probes},
                         {"probe_timeout", out.probe_timeout},
                     });
}

}  // namespace sluice::detail::yaml
