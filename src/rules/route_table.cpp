#include "rules/route_table.hpp"

#include <algorithm>
#include <array>
#include <bitset>
#include <deque>
#include <span>
#include <string>
#include <tuple>

#include <boost/container/static_vector.hpp>
#include <sluice/rules.hpp>

#include "rules/method.hpp"
#include "rules/path.hpp"
#include "rules/route_trie.hpp"
#include "text/ascii.hpp"

namespace sluice::detail {
namespace {

/// The first segments of a path: one more than any pattern has, to tell a longer path.
using Segments = boost::container::static_vector<std::string_view, Pattern::max_segments + 1>;

/// Why a pattern's method applies to a request, from the best reason.
enum class Grounds : std::uint8_t { own_method, implied, overridden, presumed, none };

/// A pattern that matches one reading of the path.
struct Candidate {
  const RouteTrie::Entry* entry;
  std::uint8_t reading;
  bool truncated;
  bool by_suffix;
  Grounds grounds;

  [[nodiscard]] auto specificity() const {
    const bool any_method = entry->pattern.methods == every_method;
    return std::tuple(truncated, entry->rank, by_suffix, any_method, grounds, entry->policy,
                      reading);
  }
  /// Groups each policy's candidates, the one that stands for it first. An override, which the
  /// application may ignore, never displaces a match on the request's own method.
  [[nodiscard]] auto precedence() const {
    return std::tuple(entry->policy, truncated, std::max(grounds, Grounds::implied), specificity());
  }
};

using Candidates = boost::container::small_vector<Candidate, 8>;

constexpr std::array<bool, 256> plain_bytes = [] {
  std::array<bool, 256> plain{};
  for (char c = '!'; c <= '~'; ++c)
    plain[c] = std::string_view("/?#%;\\").find(c) == std::string_view::npos;
  return plain;
}();

/// Splits a target whose path every router reads alike. False if it may not be such a one.
bool split_plain(std::string_view target, Segments& segments) {
  if (!target.starts_with('/')) return false;
  const char* const end = target.end();
  for (const char* at = target.begin() + 1;; ++at) {
    const char* const start = at;
    while (at != end && plain_bytes[static_cast<unsigned char>(*at)]) ++at;
    const std::string_view segment(start, at);
    const bool is_last = at == end || *at == '?';
    if (segment.empty()) return is_last;
    if (segment == "." || segment == ".." || segments.size() == Segments::static_capacity)
      return false;
    segments.push_back(segment);
    if (is_last) return true;
    if (*at != '/') return false;
  }
}

Segments split(std::string_view path) {
  Segments segments;
  take_until(path, '/');
  while (!path.empty() && segments.size() < Segments::static_capacity) {
    segments.push_back(take_until(path, '/'));
  }
  return segments;
}

void collect(const RouteTrie& trie, const Segments& segments, std::size_t reading, bool truncated,
             Candidates& candidates) {
  trie.find({segments.data(), segments.size()}, [&](const RouteTrie::Entry& entry, bool by_suffix) {
    candidates.push_back(
        {&entry, static_cast<std::uint8_t>(reading), truncated, by_suffix, Grounds::none});
  });
}

/// Gives `grounds` to the candidates for any of `methods` that have none yet.
void admit_methods(Methods methods, Grounds grounds, Candidates& candidates) {
  for (Candidate& candidate : candidates) {
    if (candidate.grounds == Grounds::none && (candidate.entry->pattern.methods & methods) != 0) {
      candidate.grounds = grounds;
    }
  }
}

bool is_unmatched(const Candidate& candidate) { return candidate.grounds == Grounds::none; }

/// Whether some policy has a pattern for this path, but none for the methods seen so far.
bool has_unmatched_policy(Candidates& candidates) {
  std::ranges::sort(candidates, {},
                    [](const Candidate& c) { return std::pair(c.entry->policy, c.grounds); });
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    const bool leads = i == 0 || candidates[i - 1].entry->policy != candidates[i].entry->policy;
    if (leads && is_unmatched(candidates[i])) return true;
  }
  return false;
}

/// Whether a pattern expects a bare OPTIONS to do work: it names the method, or takes an argument
/// from the path.
bool acts_on_options(const Candidate& candidate) {
  const Pattern& pattern = candidate.entry->pattern;
  const auto is_variable = [](const Pattern::Segment& segment) { return segment.is_wildcard; };
  return pattern.methods == options_method ||
         (!is_unmatched(candidate) && std::ranges::any_of(pattern.segments, is_variable));
}

/// Drops the candidates whose method the application cannot take this request for.
void filter_by_method(const HttpRequest& request, std::size_t max_body, BodyState body,
                      Candidates& candidates, RouteMatches& result) {
  const Methods own = method_named(request.method);
  admit_methods(own, Grounds::own_method, candidates);
  if (own != options_method && std::ranges::none_of(candidates, is_unmatched)) return;

  admit_methods(with_implied(own), Grounds::implied, candidates);
  const Overrides overrides = method_overrides(request, max_body);
  admit_methods(with_implied(overrides.named), Grounds::overridden, candidates);
  if (overrides.unreadable || (overrides.awaits_body && body == BodyState::too_large))
    admit_methods(every_method, Grounds::presumed, candidates);
  result.depends_on_body = overrides.awaits_body && has_unmatched_policy(candidates);

  if (own == options_method && overrides.named == 0) {
    const Preflight preflight = read_preflight(request);
    result.preflight = preflight.inert && (preflight.asks_for != 0 ||
                                           std::ranges::none_of(candidates, acts_on_options));
    // A preflight goes to the upstream of the request that it asks about.
    if (result.preflight)
      admit_methods(with_implied(preflight.asks_for), Grounds::implied, candidates);
  }
  candidates.erase(std::remove_if(candidates.begin(), candidates.end(), is_unmatched),
                   candidates.end());
}

/// What `{name}` at `position` stands for. "/users/7.json" names user 7.
std::string_view value_at(const Segments& values, std::size_t position) {
  const std::string_view value = values[position];
  const std::size_t dot = value.rfind('.');
  if (position + 1 < values.size() || dot == 0 || dot == std::string_view::npos) return value;
  const auto is_suffix = [&](std::string_view format) {
    return equals_ignoring_case(value.substr(dot + 1), format);
  };
  return is_suffix("json") || is_suffix("xml") || is_suffix("html") ? value.substr(0, dot) : value;
}

/// Calls `visit(name, position)` for each `{name}` of a pattern.
template <class Visit>
void for_each_variable(const Pattern& pattern, const Visit& visit) {
  for (std::size_t i = 0; i < pattern.segments.size(); ++i) {
    const Pattern::Segment& segment = pattern.segments[i];
    if (segment.is_wildcard && !segment.text.empty()) visit(segment.text, i);
  }
}

bool disagree(const Candidate& a, const Candidate& b, std::span<const Segments> values) {
  bool differs = false;
  for_each_variable(a.entry->pattern, [&](const std::string& name, std::size_t position) {
    const auto other = b.entry->pattern.position_of(name);
    differs |=
        other && value_at(values[a.reading], position) != value_at(values[b.reading], *other);
  });
  return differs;
}

/// Never wrongly false, and right for the first 64 policies.
bool may_repeat_a_policy(const Candidates& candidates) {
  std::bitset<64> seen;
  for (const Candidate& candidate : candidates) {
    auto bit = seen[candidate.entry->policy % seen.size()];
    if (bit) return true;
    bit = true;
  }
  return false;
}

/// Leaves one candidate for each policy. False if two readings give one `{name}` different values.
bool choose(Candidates& candidates, std::span<const Segments> values) {
  std::ranges::sort(candidates, {}, &Candidate::precedence);
  std::size_t kept = 0;
  std::bitset<max_path_readings> seen;
  for (const Candidate candidate : candidates) {
    if (kept == 0 || candidates[kept - 1].entry->policy != candidate.entry->policy) {
      candidates[kept++] = candidate;
      seen.reset();
    } else if (!seen[candidate.reading] && !candidate.truncated &&
               disagree(candidates[kept - 1], candidate, values)) {
      return false;
    }
    seen.set(candidate.reading);
  }
  candidates.resize(kept);
  return true;
}

Rejection bad_path(std::string message) {
  return {.reason = Reason::bad_request, .message = std::move(message)};
}

}  // namespace

struct RouteTable::Impl {
  RouteTrie trie{};
  std::size_t max_body = 0;

  /// `values` holds the decoded segments of each reading.
  void decide(const HttpRequest& request, BodyState body, Candidates& candidates,
              std::span<const Segments> values, RouteMatches& result) const {
    if (candidates.empty()) return;
    filter_by_method(request, max_body, body, candidates, result);
    if (may_repeat_a_policy(candidates) && !choose(candidates, values)) {
      result.depends_on_body = result.preflight = false;
      result.rejection = bad_path(
          "The path can be read in more than one way. Send it without dot segments, backslashes, "
          "or doubled or encoded slashes.");
      return;
    }
    if (candidates.size() > 1) {
      std::ranges::sort(candidates, [](const Candidate& a, const Candidate& b) {
        return a.specificity() < b.specificity();
      });
    }
    for (const Candidate& candidate : candidates) {
      RouteMatch& match = result.matches.emplace_back();
      match.policy = candidate.entry->policy;
      match.pattern = candidate.entry->pattern.text;
      match.presumed = candidate.grounds == Grounds::presumed;
      for_each_variable(candidate.entry->pattern, [&](const std::string& name,
                                                      std::size_t position) {
        match.values.push_back({name, std::string(value_at(values[candidate.reading], position))});
      });
    }
  }

  void match_every_reading(const HttpRequest& request, BodyState body, RouteMatches& result) const {
    const std::optional<std::string_view> path = path_of(request.target);
    const std::vector<PathReading> readings =
        path ? readings_of(*path) : std::vector<PathReading>();
    if (readings.empty()) {
      result.rejection = bad_path(
          "The path is malformed: it lacks its first slash, or holds a #, a NUL, a %u escape or "
          "too many layers of encoding.");
      return;
    }
    Candidates candidates;
    std::vector<Segments> values(readings.size());
    std::deque<std::string> storage;
    for (std::size_t i = 0; i < readings.size(); ++i) {
      Segments folded;
      for (const std::string_view segment : split(readings[i].path)) {
        values[i].emplace_back(storage.emplace_back(segment_value(segment)));
        folded.emplace_back(storage.emplace_back(fold_segment(values[i].back())));
      }
      collect(trie, folded, i, readings[i].truncated, candidates);
    }
    decide(request, body, candidates, values, result);
  }
};

RouteTable::RouteTable(std::size_t max_body) : impl_(std::make_unique<Impl>()) {
  impl_->max_body = max_body;
}
RouteTable::RouteTable() : RouteTable(Rules().max_body) {}
RouteTable::RouteTable(RouteTable&&) noexcept = default;
RouteTable& RouteTable::operator=(RouteTable&&) noexcept = default;
RouteTable::~RouteTable() = default;

void RouteTable::add(std::size_t policy, std::string_view pattern) {
  impl_->trie.add(policy, Pattern(pattern));
}

RouteMatches RouteTable::match(const HttpRequest& request, BodyState body) const {
  RouteMatches result;
  if (Segments segments; split_plain(request.target, segments)) {
    Candidates candidates;
    collect(impl_->trie, segments, 0, false, candidates);
    impl_->decide(request, body, candidates, {&segments, 1}, result);
  } else {
    impl_->match_every_reading(request, body, result);
  }
  return result;
}

}  // namespace sluice::detail
