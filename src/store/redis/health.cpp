#include "store/redis/health.hpp"

#include <fmt/format.h>

#include "text/printable.hpp"

namespace sluice::detail::redis {

std::string eviction_risk(const Reply& info) {
  const std::string_view policy = info.info("maxmemory_policy");
  if (policy.empty() || policy == "noeviction") return {};
  return fmt::format(
      "maxmemory-policy is {}, so a full Redis would evict keys and forget what was spent",
      printable(policy));
}

void Health::observe(const Topology& topology) {
  link_problem_ = topology.problem();
  links_are_up_ = !topology.owners().empty();
  for (const auto& link : topology.owners()) {
    links_are_up_ &= link->is_up();
    if (link->is_up() && checked_.insert(link->endpoint()).second) check_eviction(*link);
  }
  report();
}

void Health::call_failed(const Link& link, std::string_view error) {
  call_problem_ = fmt::format("{}: {}", link.endpoint().text(), error);
  report();
}

void Health::report() {
  const std::string& problem = link_problem_.empty() ? call_problem_ : link_problem_;
  if (!reported_down_ && !problem.empty()) {
    reported_down_ = true;
    log_(LogLevel::warning,
         fmt::format("Redis is down ({}); policies follow on_store_error", printable(problem)));
  } else if (reported_down_ && problem.empty() && links_are_up_) {
    reported_down_ = false;
    log_(LogLevel::info, "Redis is back; counts are shared again");
  }
}

void Health::check_eviction(Link& link) {
  link.connection().send(command({"INFO", "memory"}), [this, server = link.endpoint().text()](
                                                          const Reply* reply) {
    const std::string risk = reply ? eviction_risk(*reply) : "";
    if (!risk.empty())
      log_(LogLevel::warning, fmt::format("Redis at {}: {}; {}", server, risk, eviction_remedy));
  });
}

}  // namespace sluice::detail::redis
