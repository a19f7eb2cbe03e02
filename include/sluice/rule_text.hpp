#pragma once

#include <filesystem>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/rules.hpp>

namespace sluice {

/// A mistake in an edit of `policies`. `what()` gives the cause and the remedy.
class EditError : public std::runtime_error {
 public:
  EditError(int line, const std::string& problem) : std::runtime_error(problem), line_(line) {}

  /// Within the edit, counted from 1; 0 if the mistake is not at one of its lines.
  [[nodiscard]] int line() const { return line_; }

 private:
  int line_;
};

/// A valid rule file, whose policies can be shown to an editor and replaced, while the rest stays
/// out of the editor's sight and reach.
class RuleText {
 public:
  /// Who wrote a text of policies.
  enum class Author {
    /// May name only the upstreams, files, secrets and outside anchors that the file names in the
    /// same field.
    editor,
    /// Could have written the file.
    owner,
  };

  /// As `parse_rules`. Throws `ConfigError`.
  RuleText(std::string bytes, std::filesystem::path file, RulesContext context = {});

  [[nodiscard]] const std::string& bytes() const { return bytes_; }
  [[nodiscard]] const Rules& rules() const { return rules_; }
  /// What stands under `policies:`, unindented, in UTF-8 with line feeds; "{}\n" if there is no
  /// such field. A stand-in takes the place of each secret that is written out there.
  [[nodiscard]] const std::string& policies() const { return policies_; }

  /// The same file with other policies, in its own encoding, indentation and line endings. A
  /// stand-in stays in the bytes, and is its secret in the rules. Throws `EditError`.
  [[nodiscard]] RuleText with_policies(std::string_view policies,
                                       Author author = Author::editor) const;

 private:
  std::string bytes_;
  std::filesystem::path file_;
  RulesContext context_;
  Rules rules_;
  std::string policies_;
  /// By their stand-ins.
  std::map<std::string, std::string> secrets_;
};

/// The secret and certificate files that a rule file names, whether or not it is valid.
[[nodiscard]] std::vector<std::filesystem::path> files_named_in(std::string_view bytes,
                                                                const std::filesystem::path& file);

}  // namespace sluice
