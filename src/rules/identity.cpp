#include "rules/identity.hpp"

#include <fmt/format.h>

#include "key/expression.hpp"
#include "rules/names.hpp"
#include "text/duration.hpp"

namespace sluice::detail {

std::string limit_identity(const Limit& limit) {
  if (!limit.name.empty()) return limit.name;
  std::string identity = fmt::format("{}:{}:{}", KeyExpression(limit.key).text(),
                                     format_duration(limit.per), name_of(limit.algorithm));
  if (limit.counts != Counts::all) identity += fmt::format(",{}", name_of(limit.counts));
  if (!limit.align.empty()) identity += "," + limit.align;
  return identity;
}

}  // namespace sluice::detail
