#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

#include <fmt/format.h>
#include <sluice/error.hpp>
#include <sluice/rule_text.hpp>

#include "rules/edit/encoding.hpp"
#include "rules/edit/reach.hpp"
#include "rules/edit/section.hpp"
#include "text/printable.hpp"
#include "text/sha256.hpp"

namespace sluice {
namespace detail::edit {
namespace {

int number_at(std::string_view text) {
  int number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

/// Long enough to pass for a secret, and different once the secret is.
std::string stand_in_for(std::string_view secret) {
  const Digest digest = Sha256().add_item("stand-in").add(secret).finish();
  return fmt::format("hidden-secret-{:02x}", fmt::join(digest.begin(), digest.begin() + 10, ""));
}

bool is_written_secret(const Leaf& leaf) {
  return leaf.field == "defer.secret" || leaf.field == "defer.other_secret";
}

/// False unless `text` holds it within one line.
bool replace_all(std::string& text, std::string_view from, std::string_view to) {
  if (from.find('\n') != std::string_view::npos) return false;
  std::size_t at = text.find(from);
  const bool is_found = at != std::string::npos;
  for (; at != std::string::npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
  return is_found;
}

/// What an editor sent, as `RuleText::policies` would give it.
std::string cleaned(std::string_view policies) {
  std::string text = unindented(without_document_markers(Encoding(policies).decode(policies)));
  const auto is_control = [](unsigned char c) { return c < ' ' && c != '\n' && c != '\t'; };
  if (const auto control = std::ranges::find_if(text, is_control); control != text.end()) {
    throw EditError(1 + static_cast<int>(std::count(text.begin(), control, '\n')),
                    "there is a control character here; remove it");
  }
  if (text.empty()) throw EditError(1, "there is no policy; to remove them all, write {}");
  if (text.starts_with("policies:\n")) {
    throw EditError(1, "an edit is what stands under 'policies:'; remove this line");
  }
  return text;
}

/// A mistake in the form of the edited file, which the parser may notice only after the edit.
EditError within_edit(const yaml::Mistake& mistake, const Section::Replaced& edit) {
  const auto line_within = [&](int line) {
    return std::clamp(line, edit.first_line, edit.last_line) - edit.first_line + 1;
  };
  // A repeated name may have come through an alias, and be a secret.
  constexpr std::string_view repeated = "' is repeated from line ";
  const std::size_t at = mistake.problem.rfind(repeated);
  if (at == std::string::npos) return {line_within(mistake.line), printable(mistake.problem)};
  const int first = number_at(std::string_view(mistake.problem).substr(at + repeated.size()));
  return {line_within(mistake.line),
          fmt::format("this name is repeated from line {}; keep one of them", line_within(first))};
}

/// Throws `yaml::Mistake` unless `edited` differs from `original` only as this author may make it.
void require_confined(const std::string& edited, const std::string& original,
                      const Section::Replaced& edit, RuleText::Author author) {
  const yaml::Document before(original);
  const yaml::Document after(edited);
  if (Section(edited).tail_size() != Section(original).tail_size() ||
      !have_same_settings(after.root(), before.root())) {
    throw yaml::Mistake{edit.last_line,
                        "this edit would change the file outside policies; close its quotes and "
                        "braces, and leave alone any anchor that the rest of the file uses"};
  }
  if (author == RuleText::Author::owner) return;
  require_within_reach(after.root(), before.root(), [](const Leaf& leaf) {
    return is_written_secret(leaf) ? stand_in_for(leaf.node.text) : leaf.node.text;
  });
}

}  // namespace
}  // namespace detail::edit

namespace edit = detail::edit;

RuleText::RuleText(std::string bytes, std::filesystem::path file, RulesContext context)
    : bytes_(std::move(bytes)),
      file_(std::move(file)),
      context_(std::move(context)),
      rules_(parse_rules(bytes_, file_, context_)) {
  const std::string text = edit::Encoding(bytes_).decode(bytes_);
  const edit::Section section(text);
  policies_ = section.policies();
  bool can_be_shown = section.exists() || rules_.policies.empty();
  edit::for_each_policy_leaf(detail::yaml::Document(bytes_).root(), [&](const edit::Leaf& leaf) {
    if (!edit::is_written_secret(leaf)) return;
    const auto [secret, is_new] =
        secrets_.emplace(edit::stand_in_for(leaf.node.text), leaf.node.text);
    const bool is_alias = leaf.node.line < leaf.line;
    if (is_new && !edit::replace_all(policies_, secret->second, secret->first) && !is_alias)
      can_be_shown = false;
  });
  if (can_be_shown) return;
  policies_ = fmt::format(
      "# These policies cannot be shown: they are merged in with <<, or hold a secret\n"
      "# that is escaped or folded. Give it as {{ env }} or {{ file }}.\n# {}\n",
      edit::stand_in_for(bytes_));
}

RuleText RuleText::with_policies(std::string_view policies, Author author) const {
  const std::string wanted = edit::cleaned(policies);
  const edit::Encoding encoding(bytes_);
  const std::string original = encoding.decode(bytes_);
  const edit::Section section(original);
  if (section.is_within_braces() && wanted[wanted.find_first_not_of('\n')] != '{') {
    throw EditError(1, "the rule file is one { }, as JSON is; write the policies in { } too");
  }
  const edit::Section::Replaced replaced = section.with(wanted);
  RuleText result = *this;
  result.bytes_ = encoding.encode(replaced.text);
  const std::string edited = encoding.decode(result.bytes_);
  try {
    edit::require_confined(edited, original, replaced, author);
    result.rules_.policies = parse_rules(edited, file_, context_).policies;
  } catch (const detail::yaml::Mistake& mistake) {
    throw edit::within_edit(mistake, replaced);
  } catch (const ConfigError& error) {
    const std::string_view where = error.where();
    const int line = edit::number_at(where.substr(where.rfind(':') + 1));
    // A mistake of the policies as a whole is put at their name, which may be on the line before.
    const bool is_whole = error.problem().starts_with("policies:");
    if (!is_whole && (line < replaced.first_line || line > replaced.last_line))
      throw EditError(0, error.what());
    throw EditError(is_whole ? 1 : line - replaced.first_line + 1, error.problem());
  }
  for (auto& [name, policy] : result.rules_.policies) {
    if (!policy.defer) continue;
    for (std::string* secret : {&policy.defer->secret, &policy.defer->other_secret}) {
      if (const auto found = secrets_.find(*secret); found != secrets_.end())
        *secret = found->second;
    }
  }
  result.policies_ = edit::Section(edited).policies();
  return result;
}

std::vector<std::filesystem::path> files_named_in(std::string_view bytes,
                                                  const std::filesystem::path& file) {
  std::vector<std::filesystem::path> files;
  try {
    edit::for_each_leaf(detail::yaml::Document(bytes).root(), [&](const edit::Leaf& leaf) {
      // A section's own `file`, such as the store's, is one that Sluice writes.
      const bool is_secret_file =
          leaf.field.ends_with(".file") && std::ranges::count(leaf.field, '.') > 1;
      if (is_secret_file || leaf.field.ends_with("_file"))
        files.push_back(file.parent_path() / leaf.node.text);
    });
  } catch (const detail::yaml::Mistake&) {
    return {};
  }
  return files;
}

}  // namespace sluice
