#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "rules/yaml/document.hpp"

// What an edit of the policies may touch. It is judged on the tree, with aliases followed, and
// before any field is read, since reading one may open a file.
namespace sluice::detail::edit {

/// Null if `map` has no member of that name.
[[nodiscard]] const yaml::TreeNode* member_of(const yaml::TreeNode& map, std::string_view name);

/// A piece of text in a tree.
struct Leaf {
  /// Such as "limits.key": the names that lead to it, with a ":" more if it is itself a name.
  const std::string& field;
  const yaml::TreeNode& node;
  /// That of the nearest name above it that is written where it stands.
  int line;
};

/// Visits each leaf under `node`.
void for_each_leaf(const yaml::TreeNode& node, const std::function<void(const Leaf&)>& visit);
/// Visits each leaf under `policies`, with its field counted from the policy.
void for_each_policy_leaf(const yaml::TreeNode& root,
                          const std::function<void(const Leaf&)>& visit);

/// Whether a policy's field is or names a secret.
[[nodiscard]] bool is_secret(std::string_view field);

/// Whether the two files differ in nothing but their policies.
[[nodiscard]] bool have_same_settings(const yaml::TreeNode& root, const yaml::TreeNode& other);

/// Throws `yaml::Mistake` if the edited policies name an upstream, a file, a secret or a value from
/// outside `policies` that the original file does not have in the same field. `shown` gives what
/// an editor sees in place of one of the original's values.
void require_within_reach(const yaml::TreeNode& edited, const yaml::TreeNode& original,
                          const std::function<std::string(const Leaf&)>& shown);

}  // namespace sluice::detail::edit
