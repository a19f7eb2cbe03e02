#pragma once

#include <cstddef>
#include <span>
#include <string>

// What YAML and JSON allow in a text and yaml-cpp does not. All texts are UTF-8.
namespace sluice::detail::yaml {

/// YAML ends a line at a lone CR too. Offsets stay as they are.
[[nodiscard]] std::string with_line_feeds(std::string text);

/// JSON escapes a character such as an emoji as a pair of surrogates. This spoils each such pair so
/// that the text can be parsed for its shape. Offsets stay as they are.
[[nodiscard]] std::string with_surrogates_masked(std::string text);
/// Makes one escape of each pair that is between double quotes; elsewhere it is plain text.
/// `scalars` are the offsets that the parser gave for the masked text.
[[nodiscard]] std::string with_surrogates_joined(const std::string& text,
                                                 std::span<const std::size_t> scalars);

}  // namespace sluice::detail::yaml
