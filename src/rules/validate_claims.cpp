#include <algorithm>
#include <chrono>
#include <map>

#include <fmt/format.h>

#include "key/expression.hpp"
#include "rules/field_check.hpp"
#include "rules/validate.hpp"
#include "text/ascii.hpp"
#include "text/header_value.hpp"

namespace sluice::detail {
namespace {

using namespace std::chrono_literals;

constexpr Duration shortest_lease = 100ms;

bool is_status(std::string_view text) {
  const auto fits = [](char c) { return is_digit(c) || to_lower(c) == 'x'; };
  return text.size() == 3 && text[0] >= '2' && text[0] <= '5' && std::ranges::all_of(text, fits);
}

/// What must be alike for two locks' keys to name the same thing alike.
std::string shape_of(const Lock& lock) {
  std::string shape(1, static_cast<char>(lock.naming));
  const KeyExpression key(lock.key, KeyUse::claim);
  for (const KeyField& field : key.fields()) {
    const bool is_digest = lock.naming == LockNaming::sluice &&
                           (field.kind == FieldKind::header || field.kind == FieldKind::cookie);
    shape += field.kind == FieldKind::global     ? 'g'
             : field.spelling == Spelling::phone ? 'p'
             : is_digest                         ? 'd'
                                                 : 'v';
  }
  return shape;
}

}  // namespace

void validate(const Failure& failure) {
  for (std::size_t i = 0; i < failure.status.size(); ++i) {
    if (!is_status(failure.status[i]))
      throw ConfigError(item_of("status", i), "is not a status; write one such as 401 or 5xx");
  }
  const bool reads = !failure.json.empty() || !failure.header.empty();
  const bool compares = !failure.is.empty() || !failure.is_not.empty();
  if (!reads && (compares || failure.status.empty())) {
    throw ConfigError("",
                      "says nothing to read; write it like { status: 401 }, { json: code, not: 0 } "
                      "or { header: X-Error }");
  }
  if (!failure.json.empty() && !failure.header.empty())
    throw ConfigError("header", "cannot be combined with json; remove one of them");
  if (!failure.is.empty() && !failure.is_not.empty())
    throw ConfigError("is", "cannot be combined with not; remove one of them");
  if (!failure.json.empty() && !compares)
    throw ConfigError("json", "needs values to compare; add such as not: 0, or is: false");
  if (!failure.header.empty() && !is_http_token(failure.header))
    throw ConfigError("header", "is not the name of a header; write one such as Location");
}

void validate(const Idempotent& idempotent) {
  require_between("window", idempotent.window, 1ms, longest_timeout);
  if (idempotent.max_reply > std::size_t{16} << 20)
    throw ConfigError("max_reply", "is out of range; use a size up to 16MiB");
}

void validate(const Lock& lock) {
  if (!lock.name.empty()) within("name", [&] { validate_name(lock.name, longest_lock_name); });
  require_between("lease", lock.lease, shortest_lease, longest_timeout);
  require_between("wait", lock.wait, 0ms, longest_timeout);
  require_between("max_hold", lock.max_hold, shortest_lease, longest_timeout);
}

void validate(const Concurrency& concurrency) {
  if (!concurrency.max && !concurrency.adaptive)
    throw ConfigError("", "has no cap; add one such as max: 50, or adaptive: true");
  if (concurrency.max) require_between("max", *concurrency.max, 1, 1'000'000);
  require_between("wait", concurrency.wait, 0ms, 1h);
  require_between("lease", concurrency.lease, shortest_lease, longest_timeout);
  if (concurrency.adaptive &&
      (concurrency.shared || KeyExpression(concurrency.key).text() != "global")) {
    throw ConfigError("adaptive", "finds one cap for all of a node's calls; remove key and shared");
  }
}

void validate_lock_names(const std::map<std::string, Policy>& policies) {
  std::map<std::string, const std::string*> first_users;
  for (const auto& [name, policy] : policies) {
    if (!policy.lock) continue;
    const std::string& other =
        *first_users.try_emplace(policy.lock->name.empty() ? name : policy.lock->name, &name)
             .first->second;
    if (shape_of(*policy.lock) == shape_of(*policies.at(other).lock)) continue;
    throw ConfigError(
        fmt::format("policies.{}.lock", name),
        fmt::format(
            "would never exclude the lock of the same name in {}, whose key is written another "
            "way; give both the same naming and "
            "number of fields, with phone(), header and cookie in both or neither, or rename one",
            other));
  }
}

}  // namespace sluice::detail
