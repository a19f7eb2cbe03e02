#include "rules/identity.hpp"

#include <fmt/format.h>

#include "key/expression.hpp"
#include "rules/names.hpp"
#include "text/duration.hpp"

namespace sluice::detail {

std::string limit_identity(const Limit& limit) {
  if (!limit.name.empty()) return limit.name;
  return fmt::format("{}:{}:{}", KeyExpression(limit.key).text(), format_duration(limit.per),
                     name_of(limit.algorithm));
}

}  // namespace sluice::detail
