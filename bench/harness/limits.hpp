#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

#include <sluice/limit.hpp>

namespace bench {

/// A limit that admits `count` calls and holds each key for the whole run. A bucket's key lapses
/// once it is full again, so it gets `count` as its size, and refills slowly.
inline sluice::Limit lasting_limit(std::string key, const std::string& algorithm,
                                   std::int64_t count, sluice::Duration per) {
  using enum sluice::Algorithm;
  if (algorithm == "token_bucket") return {std::move(key), 60, per, token_bucket, count};
  if (algorithm == "fixed_window") return {std::move(key), count, per, fixed_window};
  if (algorithm == "sliding_window") return {std::move(key), count, per, sliding_window};
  throw std::invalid_argument("there is no algorithm " + algorithm);
}

}  // namespace bench
