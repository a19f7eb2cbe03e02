#include "rules/edit/reach.hpp"

#include <algorithm>
#include <set>
#include <unordered_set>
#include <utility>

#include <fmt/format.h>

namespace sluice::detail::edit {
namespace {

using yaml::TreeNode;
using Visit = std::function<void(const Leaf&)>;
using Leaves = std::unordered_set<const TreeNode*>;

void walk(const TreeNode& node, std::string& field, int line, const Visit& visit);

void walk_name(const TreeNode& name, std::string& field, int line, const Visit& visit) {
  field += ':';
  visit({field, name, line});
  field.pop_back();
}

// An alias follows its anchor, so a name on an earlier line than its parent's came through one.
void walk_member(const TreeNode::Member& member, std::string& field, int line, const Visit& visit) {
  line = std::max(line, member.name->line);
  walk_name(*member.name, field, line, visit);
  const std::size_t size = field.size();
  field.append(size == 0 ? "" : ".") += member.name->text;
  if (field == "upstream" && member.value->kind == TreeNode::Kind::text) field += ".url";
  walk(*member.value, field, line, visit);
  field.resize(size);
}

void walk(const TreeNode& node, std::string& field, int line, const Visit& visit) {
  if (node.kind == TreeNode::Kind::text) visit({field, node, line});
  for (const TreeNode* item : node.items) walk(*item, field, line, visit);
  for (const TreeNode::Member& member : node.members) walk_member(member, field, line, visit);
}

bool is_setting(const TreeNode::Member& member) { return member.name->text != "policies"; }

Leaves leaves_of_settings(const TreeNode& root) {
  Leaves leaves;
  std::string field;
  for (const TreeNode::Member& member : root.members) {
    if (is_setting(member))
      walk(*member.value, field, 0, [&](const Leaf& leaf) { leaves.insert(&leaf.node); });
  }
  return leaves;
}

bool are_equal(const TreeNode& a, const TreeNode& b);

bool are_equal_members(const TreeNode::Member& a, const TreeNode::Member& b) {
  return a.name->text == b.name->text && are_equal(*a.value, *b.value);
}

bool are_equal(const TreeNode& a, const TreeNode& b) {
  const auto equal_items = [](const TreeNode* x, const TreeNode* y) { return are_equal(*x, *y); };
  return a.kind == b.kind && a.text == b.text &&
         std::ranges::equal(a.items, b.items, equal_items) &&
         std::ranges::equal(a.members, b.members, are_equal_members);
}

/// Where callers' requests go, with their passwords, and whom Sluice believes there.
bool is_destination(std::string_view field) {
  return field == "upstream.url" || field == "upstream.ca_file" || field == "upstream.server_name";
}

}  // namespace

const TreeNode* member_of(const TreeNode& map, std::string_view name) {
  for (const TreeNode::Member& member : map.members) {
    if (member.name->text == name) return member.value;
  }
  return nullptr;
}

void for_each_leaf(const TreeNode& node, const Visit& visit) {
  std::string field;
  walk(node, field, node.line, visit);
}

void for_each_policy_leaf(const TreeNode& root, const Visit& visit) {
  std::string field;
  for (const TreeNode::Member& section : root.members) {
    if (is_setting(section)) continue;
    for (const TreeNode::Member& policy : section.value->members) {
      const int line = std::max(section.name->line, policy.name->line);
      walk_name(*policy.name, field, line, visit);
      walk(*policy.value, field, line, visit);
    }
  }
}

bool is_secret(std::string_view field) {
  return field.starts_with("defer.secret") || field.starts_with("defer.other_secret");
}

bool have_same_settings(const TreeNode& root, const TreeNode& other) {
  const auto settings_of = [](std::vector<TreeNode::Member> members) {
    std::erase_if(members, std::not_fn(is_setting));
    return members;
  };
  return std::ranges::equal(settings_of(root.members), settings_of(other.members),
                            are_equal_members);
}

void require_within_reach(const TreeNode& edited, const TreeNode& original,
                          const std::function<std::string(const Leaf&)>& shown) {
  std::set<std::pair<std::string, std::string>> granted;
  const Leaves original_settings = leaves_of_settings(original);
  for_each_policy_leaf(original, [&](const Leaf& leaf) {
    if (original_settings.contains(&leaf.node)) granted.emplace(leaf.field, leaf.node.text);
    if (is_destination(leaf.field) || is_secret(leaf.field))
      granted.emplace(leaf.field, shown(leaf));
  });
  // A policy has these fields too, and may take the file's.
  for_each_leaf(original, [&](const Leaf& leaf) {
    if (leaf.field.starts_with("upstream") || leaf.field.starts_with("refusal"))
      granted.emplace(leaf.field, leaf.node.text);
  });

  const Leaves settings = leaves_of_settings(edited);
  for_each_policy_leaf(edited, [&](const Leaf& leaf) {
    const bool is_foreign = settings.contains(&leaf.node);
    if (!is_foreign && !is_destination(leaf.field) && !is_secret(leaf.field)) return;
    if (granted.contains({leaf.field, leaf.node.text})) return;
    // Its field may have come through the alias too, so that is not quoted.
    if (is_foreign) {
      throw yaml::Mistake{leaf.line,
                          "this alias takes a value from outside policies, where an edit may not "
                          "look; write the value out, or make this change in the rule file"};
    }
    throw yaml::Mistake{
        leaf.line, fmt::format("an edit may use only {} that the rule file has already; make this "
                               "change in the rule file",
                               is_secret(leaf.field) ? "a secret" : "an " + leaf.field)};
  });
}

}  // namespace sluice::detail::edit
