#include <chrono>
#include <initializer_list>
#include <iterator>

#include <fmt/format.h>
#include <sluice/metrics.hpp>
#include <sluice/outbound.hpp>

#include "rules/names.hpp"
#include "text/json.hpp"
#include "text/printable.hpp"

namespace sluice {
namespace {

/// `name="value"`, and a comma.
std::string label(std::string_view name, std::string_view value) {
  std::string text = fmt::format("{}=\"", name);
  // For text without control characters, JSON's escapes are Prometheus' too.
  detail::append_json_text(text, detail::printable(value));
  return text + "\",";
}

/// Writes families, each followed by its samples.
class Exposition {
 public:
  Exposition& family(std::string_view name, std::string_view type, std::string_view help) {
    name_ = name;
    fmt::format_to(std::back_inserter(text_), "# HELP sluice_{0} {1}\n# TYPE sluice_{0} {2}\n",
                   name, help, type);
    return *this;
  }

  void add(const auto& value, std::string_view labels = {}, std::string_view suffix = {}) {
    const auto out = fmt::format_to(std::back_inserter(text_), "sluice_{}{}", name_, suffix);
    if (!labels.empty()) fmt::format_to(out, "{{{}}}", labels.substr(0, labels.size() - 1));
    fmt::format_to(out, " {}\n", value);
  }

  void add_histogram(const Histogram& histogram, const std::string& labels = {}) {
    for (const Histogram::Bucket& bucket : histogram.buckets) {
      const double seconds = std::chrono::duration<double>(bucket.up_to).count();
      add(bucket.count, labels + label("le", fmt::to_string(seconds)), "_bucket");
    }
    add(histogram.count, labels + label("le", "+Inf"), "_bucket");
    add(histogram.sum_seconds, labels, "_sum");
    add(histogram.count, labels, "_count");
  }

  [[nodiscard]] std::string take() { return std::move(text_); }

 private:
  std::string text_;
  std::string_view name_;
};

template <class Owner>
struct CounterFamily {
  std::string_view name;
  std::uint64_t Owner::* member;
  std::string_view help;
};

void write_totals(Exposition& out, const Metrics& metrics) {
  out.family("decisions_total", "counter", "Calls decided, each counted once.");
  out.add(metrics.admitted, label("outcome", "admitted"));
  out.add(metrics.refused, label("outcome", "refused"));
  out.add(metrics.unmatched, label("outcome", "unmatched"));
  out.family("decision_seconds", "histogram", "Time to decide a call, without waits in a queue.")
      .add_histogram(metrics.decision_time);
  out.family("decision_log_written_total", "counter", "Decisions written to the decision log.")
      .add(metrics.log_lines_written);
  out.family("decision_log_dropped_total", "counter", "Decisions that the decision log dropped.")
      .add(metrics.log_lines_dropped);
}

void write_policies(Exposition& out, const std::vector<PolicyMetrics>& policies) {
  const auto each = [&](const auto& write) {
    for (const PolicyMetrics& policy : policies) write(policy, label("policy", policy.name));
  };
  using Of = PolicyMetrics;
  for (const auto& family : std::initializer_list<CounterFamily<Of>>{
           {"policy_matched_total", &Of::matched, "Calls that the policy applied to."},
           {"policy_admitted_total", &Of::admitted, "Calls admitted under the policy."},
           {"policy_would_refuse_total", &Of::would_refuse,
            "Admitted calls that a dry run of the policy would have refused."},
           {"policy_key_missing_total", &Of::key_missing,
            "Calls that lacked a field for a limit of the policy."},
           {"policy_queued_total", &Of::queued, "Waits begun for a turn, a lock or a place."}}) {
    out.family(family.name, "counter", family.help);
    each([&](const Of& policy, const std::string& at) { out.add(policy.*family.member, at); });
  }
  out.family("policy_refused_total", "counter", "Calls that the policy refused.");
  each([&](const Of& policy, const std::string& at) {
    for (const auto& [reason, count] : policy.refused)
      out.add(count, at + label("reason", to_string(reason)));
  });
  out.family("policy_fallbacks_total", "counter", "Replies that the policy's fallback gave.");
  each([&](const Of& policy, const std::string& at) {
    for (const auto& [trigger, count] : policy.fallbacks)
      out.add(count, at + label("trigger", to_string(trigger)));
  });
  out.family("policy_waiting", "gauge", "Calls that wait for a turn, a lock or a place.");
  each([&](const Of& policy, const std::string& at) { out.add(policy.waiting, at); });
  out.family("policy_in_flight", "gauge", "Calls in flight under the policy's concurrency cap.");
  each([&](const Of& policy, const std::string& at) {
    if (policy.in_flight) out.add(*policy.in_flight, at);
  });
  out.family("policy_queue_wait_seconds", "histogram", "Waits for a turn, a lock or a place.");
  each([&](const Of& policy, const std::string& at) {
    if (policy.queued > 0) out.add_histogram(policy.queue_wait, at);
  });
}

void write_limits(Exposition& out, const std::vector<PolicyMetrics>& policies) {
  using Of = LimitMetrics;
  for (const auto& family : std::initializer_list<CounterFamily<Of>>{
           {"limit_admitted_total", &Of::admitted, "Calls that passed the limit."},
           {"limit_refused_total", &Of::refused, "Calls whose refusal names the limit."},
           {"limit_would_refuse_total", &Of::would_refuse,
            "Admitted calls that the limit would have refused but for dry_run."},
           {"limit_key_missing_total", &Of::key_missing,
            "Calls that lacked a field of the limit's key."},
           {"limit_queued_total", &Of::queued, "Calls that the limit made wait for their turn."}}) {
    out.family(family.name, "counter", family.help);
    for (const PolicyMetrics& policy : policies) {
      for (const LimitMetrics& limit : policy.limits)
        out.add(limit.*family.member, label("policy", policy.name) + label("limit", limit.id));
    }
  }
}

void write_store(Exposition& out, const Metrics& metrics) {
  const StoreStats& store = metrics.store;
  out.family("store_up", "gauge", "0 while the store fails.")
      .add(store.healthy ? 1 : 0, label("kind", metrics.store_kind));
  out.family("store_errors_total", "counter", "Calls that followed their on_store_error.")
      .add(store.store_errors);
  out.family("store_round_trip_seconds", "histogram", "Time for Redis to answer a decision.")
      .add_histogram(metrics.store_round_trip);
  out.family("table_keys", "gauge", "Keys held in memory.").add(store.keys);
  out.family("table_max_keys", "gauge", "The most keys that memory may hold.").add(store.max_keys);
  out.family("table_overflow_total", "counter", "Admissions counted on a shared overflow counter.")
      .add(store.overflowed);
}

void write_state_file(Exposition& out, const StateFileStats& file) {
  out.family("state_file_failing", "gauge", "1 if the last attempt to save the state failed.")
      .add(file.failing ? 1 : 0);
  out.family("state_file_failures_total", "counter", "Attempts to save the state that failed.")
      .add(file.failures);
  out.family("state_file_saves_total", "counter", "Times that the state was saved.")
      .add(file.saves);
  out.family("state_file_size_bytes", "gauge", "The size of the saved state.").add(file.bytes);
}

void write_breakers(Exposition& out, const std::vector<BreakerMetrics>& breakers) {
  using enum BreakerState;
  out.family("breaker_state", "gauge", "1 for the state that an upstream's breaker is in.");
  for (const BreakerMetrics& breaker : breakers) {
    const std::string at = label("policy", breaker.policy) + label("upstream", breaker.upstream);
    for (const BreakerState state : {closed, open, half_open})
      out.add(state == breaker.state ? 1 : 0, at + label("state", to_string(state)));
  }
}

}  // namespace

std::string_view to_string(Reason reason) { return detail::name_of(reason); }
std::string_view to_string(Trigger trigger) { return detail::name_of(trigger); }

std::string prometheus_text(const Metrics& metrics) {
  Exposition out;
  write_totals(out, metrics);
  write_policies(out, metrics.policies);
  write_limits(out, metrics.policies);
  write_store(out, metrics);
  if (metrics.store.file) write_state_file(out, *metrics.store.file);
  write_breakers(out, metrics.breakers);
  return out.take();
}

}  // namespace sluice
