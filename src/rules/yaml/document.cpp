#include "rules/yaml/document.hpp"

#include <charconv>
#include <map>
#include <sstream>

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include "rules/edit/encoding.hpp"
#include "rules/yaml/hints.hpp"
#include "rules/yaml/source.hpp"
#include "text/ascii.hpp"

namespace sluice::detail::yaml {
namespace {

constexpr std::size_t max_depth = 32;
// Aliases may make a document this heavy: each node weighs a fixed amount and its text's length.
constexpr std::size_t max_weight = std::size_t{64} << 20;
constexpr std::size_t node_weight = 32;

/// Builds nodes from the parser's events. yaml-cpp's own nodes take a repeated name silently and
/// know no merge keys.
class Builder final : public YAML::EventHandler {
 public:
  explicit Builder(std::deque<TreeNode>& nodes) : nodes_(nodes) {}

  /// Null if the text has no content.
  const TreeNode* root = nullptr;
  /// The line of the last text read, if that was in quotes; otherwise 0.
  int quote_line = 0;
  std::vector<std::size_t> scalar_offsets;

  [[nodiscard]] bool is_at_max_depth() const { return open_.size() == max_depth; }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // Empty documents are let pass, but a stray comma makes yaml-cpp report them without end.
    if (++documents_ > 8) refuse_document(mark.line + 1);
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (!open_.empty()) close(begin(TreeNode::Kind::empty, mark, "", anchor));
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    const Open scalar = begin(TreeNode::Kind::text, mark, tag, anchor);
    scalar_offsets.push_back(mark.pos);
    const bool quoted = tag == "!";
    quote_line = quoted ? scalar.node->line : 0;
    if (const auto problem = text_problem(value, quoted ? Quoting::quoted : Quoting::plain)) {
      throw Mistake{scalar.node->line, *problem};
    }
    scalar.node->text = value;
    weigh(value.size(), scalar.node->line);
    close(scalar);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) {
      throw Mistake{mark.line + 1, "this alias is inside its own anchor; write the value out"};
    }
    weigh(found->second.weight, mark.line + 1);
    attach(*found->second.node);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value) override {
    open_.push_back(begin(TreeNode::Kind::list, mark, tag, anchor));
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value) override {
    open_.push_back(begin(TreeNode::Kind::map, mark, tag, anchor));
  }
  void OnSequenceEnd() override {
    const Open innermost = open_.back();
    open_.pop_back();
    close(innermost);
  }
  void OnMapEnd() override {
    pair_items(*open_.back().node);
    OnSequenceEnd();
  }

 private:
  struct Open {
    TreeNode* node;
    YAML::anchor_t anchor;
    std::size_t weight_before;
  };
  struct Anchored {
    const TreeNode* node;
    std::size_t weight;
  };

  [[noreturn]] void refuse_document(int line) const {
    // A first line without a real colon is a whole document of plain text.
    if (root != nullptr && root->kind == TreeNode::Kind::text) {
      throw Mistake{
          root->line,
          lookalike_problem(root->text)
              .value_or("this is not a field; write it as 'name: value', or put # before it")};
    }
    throw Mistake{line,
                  "a rule file is one YAML document, and this starts another; remove the --- or "
                  "stray text, or line this up with the first field"};
  }

  Open begin(TreeNode::Kind kind, const YAML::Mark& mark, const std::string& tag,
             YAML::anchor_t anchor) {
    const int line = mark.line + 1;
    if (root != nullptr) refuse_document(line);
    if (is_at_max_depth()) {
      throw Mistake{line, fmt::format("this is nested over {} deep; flatten it", max_depth)};
    }
    if (tag.size() > 1 && !tag.starts_with("tag:yaml.org,2002:")) {
      throw Mistake{
          line, "YAML takes a leading ! for a tag, and Sluice has none; put the value in quotes"};
    }
    const std::size_t weight_before = weight_;
    weigh(node_weight, line);
    return {&nodes_.emplace_back(TreeNode{.kind = kind, .line = line}), anchor, weight_before};
  }

  void close(const Open& open) {
    if (open.anchor != YAML::NullAnchor) {
      anchors_[open.anchor] = {open.node, weight_ - open.weight_before};
    }
    attach(*open.node);
  }

  void attach(const TreeNode& node) {
    if (open_.empty()) {
      root = &node;
    } else {
      open_.back().node->items.push_back(&node);
    }
  }

  void weigh(std::size_t weight, int line) {
    weight_ += weight;
    if (weight_ > max_weight) {
      throw Mistake{line, "with its aliases expanded the file is too large; use fewer aliases"};
    }
  }

  /// Turns a map's alternating names and values into its members.
  static void pair_items(TreeNode& map) {
    const std::vector<const TreeNode*> items = std::exchange(map.items, {});
    std::map<std::string_view, int> lines;
    std::vector<const TreeNode*> merged;
    for (std::size_t i = 0; i + 1 < items.size(); i += 2) {
      const TreeNode& name = *items[i];
      const TreeNode& value = *items[i + 1];
      if (name.kind != TreeNode::Kind::text) {
        throw Mistake{name.line,
                      "a field's name is missing or is not text; look for a stray comma, colon or "
                      "brace, or put the text in quotes"};
      }
      if (const auto [first, is_new] = lines.emplace(name.text, name.line); !is_new) {
        throw Mistake{name.line, fmt::format("'{}' is repeated from line {}; keep one of them",
                                             name.text, first->second)};
      }
      if (name.text != "<<") {
        map.members.push_back({&name, &value});
      } else {
        merged = value.kind == TreeNode::Kind::list ? value.items : std::vector{&value};
      }
    }
    for (const TreeNode* source : merged) {
      if (source->kind != TreeNode::Kind::map) {
        throw Mistake{lines["<<"],
                      "<< merges only fields; give it an alias of some, as in <<: *defaults"};
      }
      for (const TreeNode::Member& member : source->members) {
        if (lines.emplace(member.name->text, member.name->line).second)
          map.members.push_back(member);
      }
    }
  }

  std::deque<TreeNode>& nodes_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Anchored> anchors_;
  std::size_t weight_ = 0;
  int documents_ = 0;
};

void parse(const std::string& text, Builder& builder) {
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  while (parser.HandleNextDocument(builder)) {
  }
}

/// yaml-cpp may keep 200 bytes for each open bracket before it reports the first. So the text up to
/// a great many is parsed alone, which tells nesting from brackets in quotes or comments.
void refuse_runaway_nesting(const std::string& text) {
  constexpr std::size_t many = 1024;
  std::size_t size = 0;
  for (std::size_t open = 0; open < many; ++size) {
    if (size == text.size()) return;
    if (text[size] == '[' || text[size] == '{') ++open;
    if ((text[size] == ']' || text[size] == '}') && open > 0) --open;
  }
  std::deque<TreeNode> nodes;
  Builder builder(nodes);
  try {
    parse(text.substr(0, size), builder);
  } catch (const YAML::Exception&) {
    return;
  } catch (const Mistake&) {
    if (builder.is_at_max_depth()) throw;
  }
}

/// yaml-cpp lets a quote that is never closed swallow the rest of a text that ends in a line break.
/// With more text after that break, it notices.
bool ends_inside_quotes(std::string_view text) {
  std::deque<TreeNode> nodes;
  Builder builder(nodes);
  try {
    parse(std::string(text) + "####", builder);
  } catch (const YAML::Exception& error) {
    return error.msg == YAML::ErrorMsg::EOF_IN_SCALAR;
  } catch (const Mistake&) {
    return false;
  }
  return false;
}

/// `source` as yaml-cpp can read it, with the same lines.
std::string parsable(std::string_view source) {
  const std::string text = with_line_feeds(edit::Encoding(source).decode(source));
  std::string masked = with_surrogates_masked(text);
  refuse_runaway_nesting(masked);
  if (masked == text) return masked;
  std::deque<TreeNode> nodes;
  Builder builder(nodes);
  // A mistake is reported when the masked text is parsed again.
  try {
    parse(masked, builder);
  } catch (const YAML::Exception&) {
    return masked;
  } catch (const Mistake&) {
    return masked;
  }
  return with_surrogates_joined(text, builder.scalar_offsets);
}

}  // namespace

Document::Document(std::string_view source) {
  if (source.size() > max_bytes) {
    throw Mistake{1,
                  "the file is over 4MiB; check that it is the rule file, or use wider patterns"};
  }
  const std::string text = parsable(source);
  Builder builder(nodes_);
  try {
    parse(text, builder);
  } catch (const YAML::Exception& error) {
    // A quote left open runs on to the next one, and the parser stops at what follows that.
    if (builder.quote_line != 0 && has_open_quote(text, builder.quote_line)) {
      throw Mistake{builder.quote_line, std::string(unclosed_quote)};
    }
    throw explain_syntax_error(text, error.mark.line + 1, error.msg);
  }
  if (builder.quote_line != 0 && ends_inside_quotes(text)) {
    throw Mistake{builder.quote_line, std::string(unclosed_quote)};
  }
  if (builder.root == nullptr) {
    throw Mistake{1, "the file is empty; add listen, upstream and policies"};
  }
  root_ = builder.root;
}

int Document::line_of(std::string_view path) const {
  const TreeNode* node = root_;
  int line = node->line;
  while (!path.empty()) {
    if (node->kind == TreeNode::Kind::list && path.starts_with('[')) {
      const std::string_view digits = take_until(path, ']').substr(1);
      std::size_t index = 0;
      std::from_chars(digits.begin(), digits.end(), index);
      if (index >= node->items.size()) break;
      node = node->items[index];
      line = node->line;
    } else {
      if (path.starts_with('.')) path.remove_prefix(1);
      // A policy's name may hold dots, so the longest name that fits is the one meant.
      const TreeNode::Member* best = nullptr;
      for (const TreeNode::Member& member : node->members) {
        const std::string& name = member.name->text;
        const bool fits = path == name || (path.starts_with(name) &&
                                           (path[name.size()] == '.' || path[name.size()] == '['));
        if (fits && (best == nullptr || name.size() > best->name->text.size())) best = &member;
      }
      if (best == nullptr) break;
      path.remove_prefix(best->name->text.size());
      node = best->value;
      line = best->name->line;
    }
  }
  return line;
}

}  // namespace sluice::detail::yaml
