#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "rules/yaml/document.hpp"

// Causes and remedies for the slips that people make in YAML. None quotes a value, which could be a
// secret.
namespace sluice::detail::yaml {

inline constexpr std::string_view unclosed_quote = "a quote is never closed; add the closing quote";

/// Turns yaml-cpp's `message` about a line of `text` into its likely cause.
[[nodiscard]] Mistake explain_syntax_error(std::string_view text, int line,
                                           std::string_view message);

/// Whether a line of `text` has a quote without its partner.
[[nodiscard]] bool has_open_quote(std::string_view text, int line);

enum class Quoting { plain, quoted };

/// What is wrong with a piece of text whichever field it is for, if anything is.
[[nodiscard]] std::optional<std::string> text_problem(std::string_view text, Quoting quoting);

/// If `text` holds a character that only looks like YAML's punctuation, says which.
[[nodiscard]] std::optional<std::string> lookalike_problem(std::string_view text);

/// The one of `names` that `typed` is probably meant for.
[[nodiscard]] std::optional<std::string_view> closest_name(std::string_view typed,
                                                           std::span<const std::string_view> names);

}  // namespace sluice::detail::yaml
