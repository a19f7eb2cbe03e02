#pragma once

#include <string_view>

// Whether a name in a request is one that some framework would bind to a key's dotted name.
namespace sluice::detail {

enum class NameFit {
  other,
  same,
  /// The given name holds the wanted one, as `user` holds `user.email`.
  parent,
  /// The given name makes the wanted one a list or an object, as `mobile[]` does `mobile`.
  child,
};

struct NameMatch {
  NameFit fit = NameFit::other;
  /// For a `parent`, what is left of the wanted name.
  std::string_view rest{};
};

/// For a JSON member or a C++ argument: ignores letter case, `_` and `-`. Never gives `child`.
[[nodiscard]] NameMatch match_member_name(std::string_view given, std::string_view wanted);

/// For a decoded name in a query or form: also ignores the punctuation with which forms nest, and
/// heeds a leading `_`, which marks a field about another field.
[[nodiscard]] NameMatch match_form_name(std::string_view given, std::string_view wanted);

/// For a reply or token of the application's own. Never gives `child`.
[[nodiscard]] NameMatch match_exact_name(std::string_view given, std::string_view wanted);

}  // namespace sluice::detail
