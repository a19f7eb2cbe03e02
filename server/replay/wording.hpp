#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "replay/report.hpp"

// The words and figures that the table, the JSON and the page share.
namespace sluice::replay {

struct NamedPercentile {
  std::string_view name;
  std::uint64_t thousandths;
};

inline constexpr std::array<NamedPercentile, 5> reported_percentiles{
    {{"p50", 500}, {"p90", 900}, {"p99", 990}, {"p99.9", 999}, {"max", 1000}}};

/// Outside text as one line of valid UTF-8 without control characters, cut after `most` bytes.
[[nodiscard]] std::string shown(std::string_view text, std::size_t most = 200);

/// Such as "12,345".
[[nodiscard]] std::string grouped(std::uint64_t number);
/// Such as "1 line" or "2 lines".
[[nodiscard]] std::string counted(std::uint64_t number, std::string_view noun);
/// Such as "4.2%".
[[nodiscard]] std::string share(std::uint64_t part, std::uint64_t whole);
/// In UTC, by a `strftime` pattern.
[[nodiscard]] std::string date_text(Duration time, const char* pattern = "%F %T");

/// Goes on from "line 7".
[[nodiscard]] std::string_view cause_of(Flaw flaw);
/// Such as "sms/1 per 1m by ip".
[[nodiscard]] std::string title_of(const LimitReport& limit);
/// "caller" or "period".
[[nodiscard]] std::string_view sample_noun(const LimitReport& limit);
/// Such as "failures in 10m".
[[nodiscard]] std::string peak_unit(const LimitReport& limit);
/// A sentence on what it did.
[[nodiscard]] std::string outcome_of(const LimitReport& limit);
/// For a limit that has a suggestion: such as "60 per 1m", and the sentences that say why.
[[nodiscard]] std::string suggested_rate(const LimitReport& limit);
[[nodiscard]] std::string suggestion_reason(const LimitReport& limit);
/// The policy, or the title of the limit, that it concerns.
[[nodiscard]] std::string subject_of(const Gap& gap, const Report& report);
/// What a reader must know of the logs to trust the figures, a sentence each.
[[nodiscard]] std::vector<std::string> notes_on(const Report& report);

}  // namespace sluice::replay
