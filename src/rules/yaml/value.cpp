#include "rules/yaml/value.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "rules/yaml/hints.hpp"
#include "text/ascii.hpp"

namespace sluice::detail::yaml {
namespace {

bool is_word(std::string_view text) {
  const auto fits = [](unsigned char c) {
    return c >= 0x80 || is_letter(static_cast<char>(c)) || is_digit(static_cast<char>(c)) ||
           c == '_' || c == '-' || c == '.';
  };
  return text.size() <= 40 && std::ranges::all_of(text, fits);
}

// A name is quoted only if it looks like one: a slip can put a piece of a secret in its place.
std::string unknown_field(const TreeNode::Member& member, std::span<const std::string_view> names) {
  const std::string& name = member.name->text;
  if (auto problem = lookalike_problem(name)) return *problem;
  const std::string_view head = std::string_view(name).substr(0, name.find_first_of(":= "));
  if (std::ranges::count(names, head) != 0) {
    return fmt::format("'{0}' runs into its value; write a colon and a space, as in {0}: VALUE",
                       head);
  }
  if (const auto closest = closest_name(name, names)) {
    return fmt::format("unknown field '{}'; did you mean '{}'?", name, *closest);
  }
  const std::string known = fmt::format("{}", fmt::join(names, ", "));
  if (member.value->kind == TreeNode::Kind::empty || !is_word(name)) {
    return fmt::format(
        "there is text here that is no field; quote a value that holds a comma, or use one of {}",
        known);
  }
  return fmt::format("unknown field '{}'; check its indentation, or use one of {}", name, known);
}

}  // namespace

Value::Value(const Value& map, const TreeNode::Member& member)
    : node_(*member.value),
      directory_(map.directory_),
      shortage_(map.shortage_),
      line_(member.name->line),
      parent_(&map),
      name_(member.name->text) {}

Value::Value(const Value& list, std::size_t index)
    : node_(*list.node_.items[index]),
      directory_(list.directory_),
      shortage_(list.shortage_),
      // yaml-cpp places an empty item at whatever follows it.
      line_(node_.kind == TreeNode::Kind::empty ? list.line_ : node_.line),
      parent_(&list),
      index_(index) {}

std::string Value::path() const {
  if (parent_ == nullptr) return "";
  const std::string above = parent_->path();
  if (parent_->is_list()) return fmt::format("{}[{}]", above, index_);
  return fmt::format("{}{}{}", above, above.empty() ? "" : ".", name_);
}

bool Value::do_without() const {
  if (shortage_ == nullptr || shortage_->is_needed(path())) return false;
  shortage_->has_occurred = true;
  return true;
}

void read_path(const Value& value, std::string& out) {
  out = value.directory() / value.text("the path of a file");
  // If it is needed, the validator says what is wrong with it.
  if (access(out.c_str(), R_OK) != 0) (void)value.do_without();
}

void Value::fail_at(int line, std::string_view problem) const {
  throw Mistake{line,
                parent_ == nullptr ? std::string(problem) : fmt::format("{}: {}", path(), problem)};
}

void Value::fail_wanting(std::string_view wanted) const {
  if (const auto problem = lookalike_problem(node_.text)) throw Mistake{node_.line, *problem};
  std::string_view found = node_.text.empty() ? "has no value" : "is plain text";
  if (is_list()) found = "is a list";
  if (is_map()) found = "is a set of fields";
  fail(fmt::format("{}{}; give {}", parent_ == nullptr ? "the file " : "", found, wanted));
}

const std::string& Value::text(std::string_view wanted) const {
  if (node_.text.empty()) fail_wanting(wanted);
  return node_.text;
}

std::span<const TreeNode::Member> Value::members(std::string_view wanted) const {
  if (!is_map()) fail_wanting(wanted);
  return node_.members;
}

void read(const Value& value, bool& out) {
  constexpr std::array<std::string_view, 2> names{"false", "true"};
  out = choose(value, names) == 1;
}

void read(const Value& value, std::string& out) {
  out = value.text("text, in quotes if it begins with one of { [ # & *");
}

std::size_t choose(const Value& value, std::span<const std::string_view> names) {
  const std::string wanted = fmt::format("one of {}", fmt::join(names, ", "));
  const std::string& text = value.text(wanted);
  if (const auto found = std::ranges::find(names, text); found != names.end())
    return found - names.begin();
  if (const auto closest = closest_name(text, names)) {
    value.fail(fmt::format("unknown value '{}'; did you mean '{}'?", text, *closest));
  }
  value.fail(is_word(text) ? fmt::format("unknown value '{}'; use {}", text, wanted)
                           : "unknown value; use " + wanted);
}

std::size_t choose_field(const Value& map, const TreeNode::Member& member,
                         std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, member.name->text);
  if (found != names.end()) return found - names.begin();
  map.fail_at(member.name->line, unknown_field(member, names));
}

void read_fields(const Value& value, std::initializer_list<Binding> fields) {
  std::vector<std::string_view> names(fields.size());
  std::ranges::transform(fields, names.begin(), &Binding::name);
  if (!value.is_map()) {
    value.fail_wanting(
        fmt::format("fields, each as 'name: value', out of {}", fmt::join(names, ", ")));
  }
  // Names come first, since a misplaced line often leaves the field above it without a value.
  std::vector<const Binding*> bindings;
  for (const TreeNode::Member& member : value.node().members) {
    bindings.push_back(fields.begin() + choose_field(value, member, names));
  }
  for (std::size_t i = 0; i < bindings.size(); ++i)
    bindings[i]->fill(Value(value, value.node().members[i]));
}

}  // namespace sluice::detail::yaml
