#include "rules/overrides.hpp"

#include <algorithm>

#include <sluice/error.hpp>

#include "kernel/reading.hpp"
#include "key/expression.hpp"
#include "key/reader.hpp"

namespace sluice::detail {

Limit with_count(const Limit& limit, std::int64_t count) {
  Limit other{.key = limit.key,
              .count = count,
              .per = limit.per,
              .algorithm = limit.algorithm,
              .cells = limit.cells,
              .cost = limit.cost,
              .max_wait = limit.max_wait,
              .warm_up = limit.warm_up};
  if (limit.burst)
    other.burst = static_cast<std::int64_t>(
        std::clamp<Wide>(Wide{*limit.burst} * count / limit.count, limit.cost, INT64_MAX));
  return other;
}

std::map<std::string, std::int64_t> overridden_subjects(const Limit& limit, int phone_country) {
  std::map<std::string, std::int64_t> subjects;
  if (limit.overrides.empty()) return subjects;
  const KeyExpression key(limit.key);
  const auto fields = key.fields();
  if (!std::ranges::all_of(fields.first(fields.size() - 1), &KeyField::falls_back)) {
    throw ConfigError("",
                      "need a key of one field, so that a value names a caller; give them to a "
                      "limit without \"+\"");
  }
  for (const auto& [value, count] : limit.overrides) {
    if (!subjects.emplace(key_text_of(fields.front(), value, phone_country), count).second) {
      throw ConfigError("", "two values are spellings of one key; remove one");
    }
  }
  return subjects;
}

}  // namespace sluice::detail
