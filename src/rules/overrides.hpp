#pragma once

#include <cstdint>
#include <map>
#include <string>

#include <sluice/limit.hpp>

namespace sluice::detail {

/// The limit at another count, without its overrides. A bucket's `burst` keeps its proportion.
[[nodiscard]] Limit with_count(const Limit& limit, std::int64_t count);

/// A limit's `overrides`, by the subject that each value is counted under. Throws `ConfigError`
/// with an empty `where`.
[[nodiscard]] std::map<std::string, std::int64_t> overridden_subjects(const Limit& limit,
                                                                      int phone_country);

}  // namespace sluice::detail
