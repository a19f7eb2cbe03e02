#pragma once

#include <string>
#include <string_view>

#include <sluice/defer.hpp>

#include "store/redis/script_runner.hpp"

namespace sluice::detail {

[[nodiscard]] std::string_view backlog_script();

/// 128 random bits in hexadecimal.
[[nodiscard]] std::string new_deferred_id();
[[nodiscard]] bool is_deferred_id(std::string_view text);
/// As the script takes a time.
[[nodiscard]] std::string milliseconds_text(Duration time);

/// Runs the actions of backlog.lua on one policy's keys.
class Backlog : public ScriptRunner {
 public:
  Backlog(const StoreOptions& store, std::string_view policy, const Defer& defer);

  /// The call that an answer describes from `index` on, in `described_size` parts.
  [[nodiscard]] static Deferred described(const Answer& answer, std::size_t index);
  static constexpr std::size_t described_size = 4;
};

}  // namespace sluice::detail
