#include "metrics/log_settings.hpp"

#include "rules/field_check.hpp"

namespace sluice::detail {

void validate(const DecisionLog& log) {
  if (log.file.empty()) {
    throw ConfigError("file", "is needed; give a path, or \"-\" in quotes for standard output");
  }
  if (!log.secret.empty() && log.secret.size() < 16) {
    throw ConfigError("secret",
                      "is under 16 bytes, so the pseudonyms could be reversed; make one with: "
                      "openssl rand -hex 32");
  }
  require_between("max_rate", log.max_rate, 1, 1'000'000);
  if (log.max_size == 0) throw ConfigError("max_size", "leaves no room; use a size such as 1GiB");
  for (std::size_t i = 0; i < log.keep_segments.size(); ++i) {
    if (log.keep_segments[i].find('/') == std::string::npos) continue;
    throw ConfigError(item_of("keep_segments", i),
                      "holds a slash; list each segment on its own, as in [api, orders]");
  }
}

}  // namespace sluice::detail
