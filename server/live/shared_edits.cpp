#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <sluice/board.hpp>
#include <sluice/error.hpp>

#include "live/edits.hpp"
#include "live/records.hpp"
#include "text/printable.hpp"

namespace sluice::server {
namespace {

static_assert(Board::max_history == LiveRules::max_history);

class SharedEdits final : public Edits {
 public:
  SharedEdits(Stage& stage, const StoreOptions& store, const std::string& node_id,
              std::function<Node()> this_node)
      : stage_(stage), board_(store, node_id), this_node_(std::move(this_node)) {}
  SharedEdits(const SharedEdits&) = delete;
  SharedEdits& operator=(const SharedEdits&) = delete;
  ~SharedEdits() override {
    if (is_listed_) attempt([&] { board_.leave(); });
  }

  void load(std::shared_ptr<const RuleText> file) override {
    if (stage_.file() && file->policies() == of_file_.policies) {
      put(file, stage_.revision());
      if (stage_.has_failed(Stage::Subject::edit)) note_outcome(try_to_put(file, latest_));
      return;
    }
    // Asked first, so that a file whose policies are edited already never serves its own.
    Revision of_file = new_revision(file->policies(), Revision::Source::file);
    Board::Edit latest;
    attempt([&] { latest = board_.edit(of_file.version); });
    const std::string problem = latest.serial != 0 ? try_to_put(file, latest) : "";
    if (latest.serial == 0 || !problem.empty()) put(file, of_file);
    note_outcome(problem);
    of_file_ = std::move(of_file);
    latest_ = std::move(latest);
  }

  void apply(std::shared_ptr<const RuleText> edited, std::string_view note) override {
    const Revision revision = new_revision(edited->policies(), Revision::Source::edit, note);
    Board::Edit edit{.record = record_of(revision)};
    try {
      edit.serial = board_.post(of_file_.version, latest_.serial, edit.record).value_or(0);
    } catch (const BoardError& error) {
      throw RulesError{RulesError::Kind::unavailable,
                       fmt::format("Redis failed ({}); once it is back, see which version is in "
                                   "force, and edit again if need be",
                                   detail::printable(error.what()))};
    }
    if (edit.serial == 0) {
      keep_up();
      throw RulesError{RulesError::Kind::conflict,
                       "another edit came first; read the policies again, and redo this one"};
    }
    latest_ = std::move(edit);
    const std::string problem = try_to_put(stage_.file(), latest_);
    note_outcome(problem);
    if (!problem.empty()) throw RulesError{RulesError::Kind::invalid, problem};
  }

  /// Whoever can write to Redis is no more than an editor.
  [[nodiscard]] RuleText::Author author_of(std::string_view /*policies*/) const override {
    return RuleText::Author::editor;
  }

  [[nodiscard]] std::vector<Revision> history() override {
    std::vector<Revision> revisions;
    attempt([&] { revisions = stored_history(); });
    // There is always a way back to the file.
    const auto kept = revisions.begin() +
                      std::min<std::ptrdiff_t>(std::ssize(revisions), LiveRules::max_history - 1);
    if (std::ranges::count(revisions.begin(), kept, of_file_.version, &Revision::version) == 0) {
      revisions.erase(kept, revisions.end());
      revisions.push_back(of_file_);
    }
    return revisions;
  }

  void keep_up() override {
    attempt([&] {
      Board::News news = board_.beat(of_file_.version, latest_.serial, record_of(this_node_()));
      is_listed_ = true;
      if (news.edit.serial > latest_.serial) {
        take_up(std::move(news.edit));
      } else if (news.edit.serial < latest_.serial) {
        board_.restore(of_file_.version, latest_);
      } else if (news.is_new_base && latest_.serial == 0) {
        remember_file();
      }
    });
  }

  [[nodiscard]] std::vector<Node> other_nodes() override {
    std::vector<Node> nodes;
    try {
      for (const std::string& heartbeat : board_.heartbeats()) {
        if (std::optional<Node> node = read_node(heartbeat)) nodes.push_back(std::move(*node));
      }
    } catch (const BoardError&) {
      return {};
    }
    return nodes;
  }

 private:
  /// Throws `ConfigError`.
  void put(const std::shared_ptr<const RuleText>& file, Revision revision) {
    if (revision.policies == file->policies()) {
      revision.source = Revision::Source::file;
      return stage_.put(file, nullptr, std::move(revision));
    }
    try {
      auto edited = std::make_shared<const RuleText>(file->with_policies(revision.policies));
      stage_.put(file, std::move(edited), revision);
    } catch (const EditError& error) {
      throw ConfigError(stage_.path(),
                        fmt::format("edit {} does not fit this file, at its line {}: {}",
                                    revision.version, error.line(), error.what()));
    }
  }

  /// Why it cannot be put in force; empty if it was.
  std::string try_to_put(const std::shared_ptr<const RuleText>& file, const Board::Edit& edit) {
    const std::optional<Revision> revision = read_revision(edit.record);
    if (!revision) return "the edit in Redis is damaged; make another";
    try {
      put(file, *revision);
    } catch (const std::exception& error) {
      return error.what();
    }
    return {};
  }

  void note_outcome(const std::string& problem) {
    problem.empty() ? stage_.mend(Stage::Subject::edit)
                    : stage_.fail(Stage::Subject::edit, problem);
  }

  void take_up(Board::Edit edit) {
    latest_ = std::move(edit);
    const std::string problem = try_to_put(stage_.file(), latest_);
    note_outcome(problem);
    if (!problem.empty()) return;
    stage_.log(LogLevel::info, fmt::format("policies edited on another node: version {}",
                                           stage_.revision().version));
  }

  std::vector<Revision> stored_history() {
    std::vector<Revision> revisions;
    for (const std::string& record : board_.history()) {
      if (std::optional<Revision> revision = read_revision(record))
        revisions.push_back(std::move(*revision));
    }
    return revisions;
  }

  void remember_file() {
    const std::vector<Revision> revisions = stored_history();
    if (revisions.empty() || revisions.front().version != of_file_.version)
      board_.remember(record_of(of_file_));
  }

  /// Logs the first of a run of failures.
  void attempt(const std::function<void()>& call) {
    try {
      call();
      is_cut_off_ = false;
    } catch (const BoardError& error) {
      if (std::exchange(is_cut_off_, true)) return;
      stage_.log(LogLevel::warning,
                 fmt::format("edits of the policies cannot reach this node for now: {}",
                             detail::printable(error.what())));
    }
  }

  Stage& stage_;
  Board board_;
  const std::function<Node()> this_node_;
  /// The file's own policies, whose version is the base of the edits.
  Revision of_file_;
  /// The last edit that was heard of, whether or not it could be put in force.
  Board::Edit latest_;
  bool is_listed_ = false;
  bool is_cut_off_ = false;
};

}  // namespace

std::unique_ptr<Edits> edits_in_redis(Stage& stage, const StoreOptions& store,
                                      const std::string& node_id, std::function<Node()> this_node) {
  return std::make_unique<SharedEdits>(stage, store, node_id, std::move(this_node));
}

}  // namespace sluice::server
