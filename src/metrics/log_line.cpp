#include "metrics/log_line.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <iterator>
#include <span>

#include <fmt/chrono.h>
#include <fmt/format.h>

#include "rules/method.hpp"
#include "rules/path.hpp"
#include "rules/pattern.hpp"
#include "text/ascii.hpp"
#include "text/json.hpp"

namespace sluice::detail {
namespace {

constexpr std::size_t pseudonym_letters = 16;
constexpr std::array<std::string_view, 3> format_names{"json", "xml", "html"};

std::string begin_line(Duration time) {
  using namespace std::chrono;
  const auto whole = floor<seconds>(time);
  return fmt::format(R"({{"time":"{:%Y-%m-%dT%H:%M:%S}.{:06}Z")", fmt::gmtime(whole.count()),
                     floor<microseconds>(time - whole).count());
}

void append_json_string(std::string& out, std::string_view text) {
  out += '"';
  append_json_text(out, text);
  out += '"';
}

// Each of these appends a member to an object that has one already, unless the value is empty.

void append_member(std::string& out, std::string_view name, std::string_view text) {
  if (text.empty()) return;
  fmt::format_to(std::back_inserter(out), ",\"{}\":", name);
  append_json_string(out, text);
}

void append_member(std::string& out, std::string_view name, Duration time) {
  if (time <= Duration::zero()) return;
  fmt::format_to(std::back_inserter(out), ",\"{}\":{}", name,
                 std::chrono::duration<double>(time).count());
}

void append_member(std::string& out, std::string_view name, const std::vector<std::string>& list) {
  if (list.empty()) return;
  fmt::format_to(std::back_inserter(out), ",\"{}\":[", name);
  for (const std::string& text : list) {
    append_json_string(out, text);
    out += ',';
  }
  out.back() = ']';
}

std::string encoded_segment(std::string_view value) {
  std::string encoded;
  for (const char c : value) {
    const bool is_plain = c > ' ' && c <= '~' && std::string_view("%/?#;\\").find(c) > 5;
    encoded += is_plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<std::uint8_t>(c));
  }
  return encoded;
}

}  // namespace

LineFormat::LineFormat(const Rules& rules, std::string_view secret)
    : hmac_("SHA256", secret), public_segments_{"", ".", ".."} {
  for (const std::string_view name : format_names) public_segments_.emplace(name);
  for (const std::string& segment : rules.decision_log->keep_segments)
    public_segments_.insert(fold_segment(segment_value(segment)));
  for (const auto& [name, policy] : rules.policies) {
    for (const std::string& text : policy.match) {
      for (const Pattern pattern(text); const Pattern::Segment& segment : pattern.segments) {
        if (!segment.is_wildcard) public_segments_.insert(segment.text);
      }
    }
  }
}

void LineFormat::append(std::string& out, const LoggedDecision& decision) const {
  const Arrival& arrival = decision.arrival;
  out += begin_line(arrival.time);
  if (!arrival.method.empty()) {
    const Methods method = method_named(arrival.method);
    append_member(out, "method", method == other_method ? "OTHER" : method_name(method));
    append_member(out, "path", masked_path(arrival.path));
  }
  append_caller(out, arrival.caller);
  append_member(out, "policies", decision.policies);
  append_member(out, "outcome", decision.rejection ? "refused" : "admitted");
  if (const std::optional<Rejection>& rejection = decision.rejection) {
    fmt::format_to(std::back_inserter(out), ",\"status\":{}", rejection->status());
    append_member(out, "reason", to_string(rejection->reason));
    append_member(out, "policy", rejection->policy);
    append_member(out, "limit", rejection->limit);
    append_member(out, "retry_after", rejection->retry_after);
  }
  append_member(out, "would_refuse", decision.would_refuse);
  append_member(out, "waited", decision.waited);
  out += "}\n";
}

void LineFormat::append_caller(std::string& out, const std::vector<CallerField>& caller) const {
  std::string fields;
  for (const CallerField& field : caller) {
    if (field.name == "ip") {
      const std::string code = hmac_.of({"ip\n", field.value});
      const std::span bytes(reinterpret_cast<const std::uint8_t*>(code.data()), 7);
      fmt::format_to(std::back_inserter(out), R"(,"ip":"fd{:02x}:{:02x}:{:02x}:{:02x}::")",
                     bytes[0], fmt::join(bytes.subspan(1, 2), ""),
                     fmt::join(bytes.subspan(3, 2), ""), fmt::join(bytes.subspan(5, 2), ""));
      continue;
    }
    if (!fields.empty()) fields += ',';
    append_json_string(fields, field.name);
    fields += fmt::format(":\"{}\"", pseudonym(field.name, field.value));
  }
  if (!fields.empty()) out += ",\"fields\":{" + fields + "}";
}

/// Of small letters alone, which every way to read a key leaves as they are.
std::string LineFormat::pseudonym(std::string_view name, std::string_view value) const {
  std::string letters = hmac_.of({name, "\n", value});
  letters.resize(pseudonym_letters);
  for (char& c : letters) c = static_cast<char>('a' + static_cast<std::uint8_t>(c) % 26);
  return letters;
}

/// Of the ways to read the path, the first that shows the most, so that it matches as it did.
std::string LineFormat::masked_path(std::string_view path) const {
  std::string best;
  std::size_t most = 0;
  if (path.starts_with('/')) {
    for (const PathReading& reading : readings_of(path)) {
      std::size_t kept = 0;
      std::string masked = masked_reading(reading.path, kept);
      if (!best.empty() && kept <= most) continue;
      best = std::move(masked);
      most = kept;
    }
  }
  // Without a slash it is as malformed as it was.
  return best.empty() ? pseudonym("/", path) : best;
}

std::string LineFormat::masked_reading(std::string_view path, std::size_t& kept) const {
  std::string masked;
  take_until(path, '/');
  for (std::size_t count = 0; !path.empty() && count < Pattern::max_segments; ++count) {
    const std::string folded = fold_segment(segment_value(take_until(path, '/')));
    const std::string_view stem = path.empty() ? stem_of(folded) : folded;
    masked += "/" + masked_segment(stem, kept);
    if (stem.size() < folded.size())
      masked += "." + masked_segment(folded.substr(stem.size() + 1), kept);
  }
  if (!path.empty()) masked += "/" + pseudonym("/", path);
  return masked.empty() ? "/" : masked;
}

/// A last segment without what routers may take for a suffix: anything after a literal, and the
/// name of a format after a value.
std::string_view LineFormat::stem_of(std::string_view segment) const {
  constexpr auto none = std::string_view::npos;
  for (std::size_t end = segment.size(); end != none && end > 0;
       end = segment.rfind('.', end - 1)) {
    if (public_segments_.contains(segment.substr(0, end))) return segment.substr(0, end);
  }
  const std::size_t dot = segment.rfind('.');
  const bool has_format =
      dot != none && std::ranges::find(format_names, segment.substr(dot + 1)) != format_names.end();
  return has_format ? segment.substr(0, dot) : segment;
}

std::string LineFormat::masked_segment(std::string_view folded, std::size_t& kept) const {
  if (!public_segments_.contains(folded)) return pseudonym("/", folded);
  if (folded.find_first_not_of('.') != std::string_view::npos) ++kept;
  return encoded_segment(folded);
}

std::string dropped_line(Duration time, std::uint64_t count) {
  return fmt::format("{},\"dropped\":{}}}\n", begin_line(time), count);
}

}  // namespace sluice::detail
