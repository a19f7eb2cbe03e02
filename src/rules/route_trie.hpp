#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <boost/unordered/unordered_flat_map.hpp>

#include "rules/pattern.hpp"
#include "text/ascii.hpp"

namespace sluice::detail {

/// Patterns, found by the segments of a path. Knows nothing of methods or of encodings.
class RouteTrie {
 public:
  struct Entry {
    std::size_t policy = 0;
    Pattern pattern;
    /// Lower is more specific: segment by segment a literal, then a wildcard, then `**`.
    std::uint64_t rank = 0;
  };

  void add(std::size_t policy, Pattern pattern) {
    Node* node = &root_;
    for (const Pattern::Segment& segment : pattern.segments) {
      if (!segment.is_wildcard) longest_literal_ = std::max(longest_literal_, segment.text.size());
      auto& child = segment.is_wildcard ? node->wildcard : node->literals[segment.text];
      if (!child) child = std::make_unique<Node>();
      node = child.get();
    }
    const std::uint64_t rank = rank_of(pattern);
    auto& entries = pattern.has_rest ? node->with_rest : node->ending_here;
    entries.push_back(std::make_unique<Entry>(Entry{policy, std::move(pattern), rank}));
  }

  /// Calls `found(entry, by_suffix)` for each pattern that matches, ignoring ASCII case.
  /// `by_suffix` says that it matches only without a format suffix, as "/login" does "/login.json".
  template <class Found>
  void find(std::span<const std::string_view> segments, const Found& found) const {
    descend(root_, segments, false, found);
  }

 private:
  struct CaselessHash {
    using is_transparent = void;
    std::size_t operator()(std::string_view text) const {
      std::size_t hash = 0;
      for (const unsigned char c : text) hash = hash * 31 + (c | 0x20U);
      return hash;
    }
  };
  struct CaselessEqual {
    using is_transparent = void;
    bool operator()(std::string_view a, std::string_view b) const {
      return a == b || equals_ignoring_case(a, b);
    }
  };
  struct Node {
    boost::unordered_flat_map<std::string, std::unique_ptr<Node>, CaselessHash, CaselessEqual>
        literals;
    std::unique_ptr<Node> wildcard;
    std::vector<std::unique_ptr<Entry>> ending_here;
    std::vector<std::unique_ptr<Entry>> with_rest;
  };

  /// Two bits for each segment and two for how the pattern ends, from the top.
  static std::uint64_t rank_of(const Pattern& pattern) {
    static_assert(Pattern::max_segments < 32);
    std::uint64_t rank = 0;
    for (const Pattern::Segment& segment : pattern.segments) {
      rank = rank * 4 + (segment.is_wildcard ? 1 : 0);
    }
    rank = rank * 4 + (pattern.has_rest ? 3 : 2);
    return rank << (2 * (Pattern::max_segments - pattern.segments.size()));
  }

  template <class Found>
  void descend(const Node& node, std::span<const std::string_view> segments, bool by_suffix,
               const Found& found) const {
    for (const auto& entry : node.with_rest) found(*entry, by_suffix);
    if (segments.empty()) {
      for (const auto& entry : node.ending_here) found(*entry, by_suffix);
      return;
    }
    if (node.wildcard) descend(*node.wildcard, segments.subspan(1), false, found);
    if (node.literals.empty()) return;

    const auto follow = [&](std::string_view literal, bool suffix_dropped) {
      const auto child = node.literals.find(literal);
      if (child == node.literals.end()) return;
      descend(*child->second, segments.subspan(1), suffix_dropped, found);
    };
    const std::string_view segment = segments.front();
    if (segment.size() <= longest_literal_) follow(segment, false);
    if (segments.size() > 1) return;
    for (auto dot = segment.find('.', 1); dot <= longest_literal_;
         dot = segment.find('.', dot + 1)) {
      follow(segment.substr(0, dot), true);
    }
  }

  Node root_;
  std::size_t longest_literal_ = 0;
};

}  // namespace sluice::detail
