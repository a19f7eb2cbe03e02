#include "guard/ending.hpp"

#include <algorithm>
#include <string>
#include <string_view>

#include "key/json_search.hpp"
#include "text/ascii.hpp"

namespace sluice::detail {
namespace {

/// `pattern` may begin or end with `*`.
bool matches(std::string_view pattern, std::string_view text) {
  const bool open_start = pattern.starts_with('*');
  pattern.remove_prefix(open_start);
  const bool open_end = pattern.ends_with('*');
  pattern.remove_suffix(open_end);
  if (open_start && open_end) return text.find(pattern) != std::string_view::npos;
  return open_start ? text.ends_with(pattern)
         : open_end ? text.starts_with(pattern)
                    : text == pattern;
}

bool has_status(const Failure& failure, int status) {
  const std::string digits = std::to_string(status);
  const auto fits = [](char wanted, char digit) {
    return wanted == digit || to_lower(wanted) == 'x';
  };
  return std::ranges::any_of(failure.status, [&](const std::string& listed) {
    return std::ranges::equal(listed, digits, fits);
  });
}

std::optional<std::string> tested_value(const Failure& failure, const HttpResponse& response) {
  std::optional<std::string> value;
  if (failure.json.empty()) {
    for (const Field& header : response.headers) {
      if (equals_ignoring_case(header.name, failure.header)) value = header.value;
    }
    return value;
  }
  if (!response.body) return value;
  const std::string_view fault =
      search_json(*response.body, failure.json, match_exact_name, [&](const JsonValue& found) {
        if (found.kind != JsonValue::Kind::container)
          value = found.kind == JsonValue::Kind::null ? "null" : found.text;
      });
  return fault.empty() ? value : std::nullopt;
}

/// Nothing if the reply lacks what would tell.
std::optional<bool> says_failure(const Failure& failure, const HttpResponse& response) {
  if (failure.json.empty() && failure.header.empty()) return false;
  const std::optional<std::string> value = tested_value(failure, response);
  if (failure.is.empty() && failure.is_not.empty()) return value.has_value();
  if (!value)
    return failure.json.empty() && failure.is_not.empty() ? std::optional(false) : std::nullopt;
  const auto listed = [&](const std::string& pattern) { return matches(pattern, *value); };
  return failure.is.empty() ? std::ranges::none_of(failure.is_not, listed)
                            : std::ranges::any_of(failure.is, listed);
}

}  // namespace

Ending ending_of(Outcome outcome) { return {outcome, outcome, outcome == Outcome::success, false}; }

Ending ending_of(const HttpResponse& response, const std::optional<Failure>& failure) {
  const int status = response.status;
  const bool is_dropped = status == 502 || status == 503 || status == 504;
  if (response.timed_out) return {.is_dropped = true, .may_go_on = true};
  if (failure && has_status(*failure, status))
    return {Outcome::failure, Outcome::failure, false, is_dropped};
  // An error page may say anything, whatever became of the work.
  if (status >= 500) return {.is_dropped = is_dropped};
  const std::optional<bool> failed = failure ? says_failure(*failure, response) : false;
  if (failed == true) return {Outcome::failure, Outcome::failure};
  if (status >= 400) return {Outcome::failure, failed ? Outcome::not_started : Outcome::unknown};
  // These send the same request elsewhere, so nothing was tried. A 301 is not always used so.
  if (status == 307 || status == 308) return {Outcome::failure, Outcome::not_started};
  if (status == 301) return {Outcome::success, Outcome::not_started};
  return failed ? Ending{Outcome::success, Outcome::success, status < 300} : Ending{};
}

}  // namespace sluice::detail
