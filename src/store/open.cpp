#include "store/open.hpp"

#include <cstdio>

#include "store/memory/memory_store.hpp"

namespace sluice::detail {
namespace {

void log_to_standard_error(LogLevel level, std::string_view line) {
  const std::string text =
      fmt::format("sluice: {}{}\n", level == LogLevel::warning ? "warning: " : "", line);
  std::fputs(text.c_str(), stderr);
}

}  // namespace

std::shared_ptr<Store> open_store(const EngineOptions& options) {
  const LogSink log = options.log ? options.log : log_to_standard_error;
  return std::make_shared<MemoryStore>(options.store.max_keys, options.clock, log);
}

}  // namespace sluice::detail
