#include "guard/runtime.hpp"

#include <chrono>
#include <utility>

#include "text/printable.hpp"

namespace sluice::detail {

Runtime::Runtime(std::shared_ptr<Store> opened, Options given)
    : store(std::move(opened)),
      options(std::move(given)),
      monitor(options.clock, options.log, options.on_decision),
      room(*this),
      scheduler(options.store_clock),
      warnings_({.count = 10, .per = std::chrono::minutes(1)}, {.clock = options.store_clock}) {}

std::shared_ptr<CpuLoad> Runtime::cpu_load() {
  const std::lock_guard lock(mutex_);
  if (!cpu_load_) cpu_load_ = std::make_shared<CpuLoad>();
  return cpu_load_;
}

void Runtime::warn(std::string_view kind, const std::function<std::string()>& line) {
  if (!options.log) return;
  const Decision decision = warnings_.decide(kind);
  if (!decision) return;
  options.log(
      LogLevel::warning,
      printable(line()) +
          (decision.quota.remaining == 0 ? " (more like this are not logged for a while)" : ""));
}

}  // namespace sluice::detail
