#include <algorithm>
#include <charconv>
#include <system_error>
#include <utility>

#include <fmt/format.h>

#include "live/edits.hpp"
#include "live/file_writing.hpp"
#include "live/records.hpp"
#include "text/ascii.hpp"
#include "text/file.hpp"

namespace sluice::server {
namespace {

/// After it, each record follows a line with its size.
constexpr std::string_view history_heading = "sluice history 1";
constexpr std::size_t most_history_bytes = LiveRules::max_history * (std::size_t{8} << 20);

class FileEdits final : public Edits {
 public:
  FileEdits(Stage& stage, std::filesystem::path history_file)
      : stage_(stage), history_file_(std::move(history_file)) {
    std::error_code ignored;
    if (exists(history_file_, ignored)) read_history();
  }

  void load(std::shared_ptr<const RuleText> file) override {
    const bool is_known = !history_.empty() && history_.front().policies == file->policies();
    const Revision revision =
        is_known ? history_.front() : new_revision(file->policies(), Revision::Source::file);
    stage_.put(std::move(file), nullptr, revision);
    if (!is_known) remember(revision);
  }

  void apply(std::shared_ptr<const RuleText> edited, std::string_view note) override {
    const std::shared_ptr<const RuleText> before = stage_.file();
    const Revision revision = new_revision(edited->policies(), Revision::Source::edit, note);
    rewrite(*before, *edited);
    try {
      stage_.put(edited, nullptr, revision);
    } catch (const std::exception&) {
      rewrite(*edited, *before);
      throw;
    }
    remember(revision);
  }

  /// Or an edit that removed a policy's upstream from the file could not be rolled back.
  [[nodiscard]] RuleText::Author author_of(std::string_view policies) const override {
    return std::ranges::count(history_, policies, &Revision::policies) > 0
               ? RuleText::Author::owner
               : RuleText::Author::editor;
  }

  [[nodiscard]] std::vector<Revision> history() override { return history_; }

 private:
  void rewrite(const RuleText& from, const RuleText& to) const {
    try {
      if (rewrite_file(stage_.path(), from.bytes(), to.bytes())) return;
    } catch (const std::system_error& error) {
      throw RulesError{
          RulesError::Kind::read_only,
          fmt::format("{} cannot be rewritten ({}); edit the file itself, let Sluice write to it "
                      "and its directory, or use Redis, where an edit leaves the file alone",
                      stage_.path(), error.what())};
    }
    throw RulesError{RulesError::Kind::conflict,
                     fmt::format("{} has changes that are not in force, and this edit would erase "
                                 "them; mend the file or let it load, and edit again",
                                 stage_.path())};
  }

  void read_history() {
    std::string bytes;
    try {
      bytes = detail::read_file(history_file_, most_history_bytes);
    } catch (const std::system_error& error) {
      return warn("cannot be read", error.code().message());
    }
    std::string_view rest = bytes;
    bool is_sound = detail::take_until(rest, '\n') == history_heading;
    while (is_sound && !rest.empty() && history_.size() < LiveRules::max_history) {
      const std::string_view digits = detail::take_until(rest, '\n');
      std::size_t size = 0;
      std::from_chars(digits.data(), digits.data() + digits.size(), size);
      std::optional<Revision> revision = read_revision(rest.substr(0, size));
      is_sound = revision.has_value();
      if (revision) history_.push_back(std::move(*revision));
      rest.remove_prefix(std::min(size, rest.size()));
    }
    if (!is_sound) warn("is damaged", fmt::format("{} revisions are left", history_.size()));
  }

  void remember(const Revision& revision) {
    history_.insert(history_.begin(), revision);
    if (history_.size() > LiveRules::max_history) history_.pop_back();
    if (history_file_.empty()) return;
    std::string bytes = fmt::format("{}\n", history_heading);
    for (const Revision& each : history_) {
      const std::string record = record_of(each);
      bytes += fmt::format("{}\n{}", record.size(), record);
    }
    try {
      write_private_file(history_file_, bytes);
    } catch (const std::system_error& error) {
      warn("cannot be written", error.what());
    }
  }

  void warn(std::string_view what, std::string_view detail) const {
    stage_.log(LogLevel::warning, fmt::format("the history of the policies, {}, {} ({})",
                                              history_file_.string(), what, detail));
  }

  Stage& stage_;
  const std::filesystem::path history_file_;
  std::vector<Revision> history_;
};

}  // namespace

std::unique_ptr<Edits> edits_in_file(Stage& stage, std::filesystem::path history_file) {
  return std::make_unique<FileEdits>(stage, std::move(history_file));
}

}  // namespace sluice::server
