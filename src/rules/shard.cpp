#include "rules/shard.hpp"

#include <fmt/format.h>
#include <sluice/error.hpp>

namespace sluice::detail {
namespace {

/// The field as the key spells it, unless it lacks it or has it only beside an `or`.
std::optional<KeyField> find_held(const KeyExpression& key, const KeyField& wanted) {
  bool stands_in = false;
  for (const KeyField& field : key.fields()) {
    if (field.kind == wanted.kind && field.name == wanted.name && !field.falls_back && !stands_in)
      return field;
    stands_in = field.falls_back;
  }
  return std::nullopt;
}

}  // namespace

std::optional<KeyExpression> shard_key(const Policy& policy) {
  if (policy.shard_by.empty()) return std::nullopt;
  const KeyExpression given(policy.shard_by);
  if (given.fields().size() != 1)
    throw ConfigError("", "takes one field; write one such as param.mobile");
  std::optional<KeyField> shard;
  for (const Limit& limit : policy.limits) {
    const std::optional<KeyField> held =
        find_held(KeyExpression(limit.key), given.fields().front());
    if (!held || (shard && shard != held)) {
      throw ConfigError(
          "", fmt::format(
                  "every key must hold {}, spelt one way and without \"or\", and \"{}\" does not; "
                  "move that limit to a policy of its own, or remove shard_by",
                  given.text(), limit.key));
    }
    shard = held;
  }
  return shard ? KeyExpression(shard->text()) : given;
}

}  // namespace sluice::detail
