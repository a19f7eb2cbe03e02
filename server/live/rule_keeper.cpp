#include "live/rule_keeper.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <condition_variable>
#include <utility>

#include <fmt/format.h>
#include <sluice/version.hpp>

#include "key/random_id.hpp"
#include "live/records.hpp"
#include "text/printable.hpp"

namespace sluice::server {
namespace {

constexpr std::chrono::milliseconds watch_period{100};
constexpr std::chrono::milliseconds heartbeat_period{500};

Node identify() {
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), host.size() - 1);
  return {.id = detail::random_id(),
          .host = host.data(),
          .started = std::chrono::system_clock::now(),
          .sluice_version = std::string(version()),
          .is_this_node = true};
}

}  // namespace

RuleKeeper::RuleKeeper(Engine& engine, const std::filesystem::path& file, LogSink log)
    : identity_(identify()), stage_(engine, file, std::move(log)), saved_(file) {
  const auto text = std::make_shared<const RuleText>(saved_.read_at_start());
  const StoreOptions store = text->rules().store.value_or(StoreOptions());
  if (store.redis.empty()) {
    const std::string state_file = store.file.value_or("");
    edits_ = edits_in_file(stage_, state_file.empty() ? "" : state_file + ".history");
  } else {
    edits_ = edits_in_redis(stage_, store, identity_.id, [this] { return this_node(); });
  }
  edits_->load(text);
  saved_.accept(text->bytes());
}

void RuleKeeper::start(const std::function<PrepareReload(const Rules&)>& assemble) {
  const std::lock_guard lock(mutex_);
  stage_.serve_with(assemble(stage_.rules()));
  if (stage_.revision().version != stage_.file_version()) {
    stage_.log(LogLevel::info, fmt::format("edit {} is in force in place of the file's policies",
                                           stage_.revision().version));
  }
  if (!saved_.sees_writers()) {
    stage_.log(LogLevel::warning,
               "inotify is not to be had, so a slow save may be loaded before it ends; raise "
               "fs.inotify.max_user_instances, or save by renaming");
  }
  edits_->keep_up();
  watcher_ = std::jthread([this](const std::stop_token& stop) { keep_watch(stop); });
}

void RuleKeeper::freeze() {
  const std::lock_guard lock(mutex_);
  stage_.serve_with(nullptr);
}

void RuleKeeper::keep_watch(const std::stop_token& stop) {
  std::condition_variable_any never;
  auto next_beat = std::chrono::steady_clock::now() + heartbeat_period;
  std::unique_lock lock(mutex_);
  while (!never.wait_for(lock, stop, watch_period, [&] { return stop.stop_requested(); })) {
    try {
      if (stage_.is_serving()) load(&SavedRules::read_if_saved);
    } catch (const RulesError&) {  // NOLINT(bugprone-empty-catch): the stage has noted it.
    }
    if (std::chrono::steady_clock::now() < next_beat) continue;
    next_beat = std::chrono::steady_clock::now() + heartbeat_period - watch_period / 2;
    edits_->keep_up();
  }
}

bool RuleKeeper::load(std::optional<RuleText> (SavedRules::*read)(SavedRules::Time)) {
  try {
    std::optional<RuleText> text = (saved_.*read)(std::chrono::steady_clock::now());
    if (!text) return false;
    edits_->load(std::make_shared<const RuleText>(std::move(*text)));
  } catch (const std::exception& error) {
    std::string problem = detail::printable(error.what());
    if (!problem.starts_with(stage_.path())) problem = stage_.path() + ": " + problem;
    stage_.fail(Stage::Subject::file, problem);
    throw RulesError{RulesError::Kind::invalid, problem};
  }
  saved_.accept(stage_.file()->bytes());
  stage_.mend(Stage::Subject::file);
  edits_->keep_up();
  const std::string& version = stage_.revision().version;
  stage_.log(LogLevel::info,
             fmt::format("reloaded {}: version {}{}", detail::printable(stage_.path()), version,
                         version == stage_.file_version() ? "" : ", an edit that still holds"));
  return true;
}

std::optional<RulesError> RuleKeeper::exclusively(const std::function<void()>& work) {
  const std::lock_guard lock(mutex_);
  if (!stage_.is_serving())
    return RulesError{RulesError::Kind::unavailable, "this node is stopping; ask another"};
  try {
    work();
    return std::nullopt;
  } catch (const RulesError& error) {
    return error;
  } catch (const EditError& error) {
    return RulesError{RulesError::Kind::invalid, error.what(), error.line()};
  } catch (const std::exception& error) {
    return RulesError{RulesError::Kind::invalid, detail::printable(error.what())};
  }
}

std::optional<RulesError> RuleKeeper::reload() {
  return exclusively([&] {
    if (load(&SavedRules::read_on_request)) return;
    const std::string problem =
        stage_.path() +
        " or a file that it names is being written, and will be loaded once it is saved";
    stage_.log(LogLevel::info, detail::printable(problem));
    throw RulesError{RulesError::Kind::conflict, detail::printable(problem)};
  });
}

std::shared_ptr<const RuleText> RuleKeeper::vetted(std::string_view policies) const {
  if (policies.size() > max_policies_bytes)
    throw EditError(0, "the policies are over 1MiB; edit the rule file itself");
  auto edited = std::make_shared<const RuleText>(
      stage_.file()->with_policies(policies, edits_->author_of(policies)));
  stage_.rehearse(edited->rules());
  return edited;
}

std::optional<RulesError> RuleKeeper::check(std::string_view policies) {
  return exclusively([&] { (void)vetted(policies); });
}

std::optional<RulesError> RuleKeeper::apply(std::string_view policies, const Change& change) {
  return exclusively([&] {
    // The editor may have read its version from a node that heard of it sooner.
    edits_->keep_up();
    const std::string before = stage_.revision().version;
    if (change.expected_version != before) {
      throw RulesError{RulesError::Kind::conflict,
                       fmt::format("version {} is in force, not the one that this change was made "
                                   "from; read the policies again, and redo it",
                                   before)};
    }
    std::shared_ptr<const RuleText> edited = vetted(policies);
    if (version_of(edited->policies()) == before && !stage_.has_failed(Stage::Subject::edit))
      return;
    edits_->apply(std::move(edited), change.note);
    saved_.accept_own_write(stage_.file()->bytes());
    edits_->keep_up();
    stage_.log(LogLevel::info, fmt::format("policies edited: version {} in place of {}",
                                           stage_.revision().version, before));
  });
}

std::vector<Revision> RuleKeeper::history() {
  const std::lock_guard lock(mutex_);
  edits_->keep_up();
  std::vector<Revision> revisions = edits_->history();
  if (!revisions.empty() && revisions.front().version == stage_.revision().version)
    revisions.erase(revisions.begin());
  revisions.insert(revisions.begin(), stage_.revision());
  if (revisions.size() > max_history) revisions.pop_back();
  return revisions;
}

std::optional<RulesError> RuleKeeper::roll_back(std::string_view version, const Change& change) {
  const std::vector<Revision> revisions = history();
  const auto found = std::ranges::find(revisions, version, &Revision::version);
  if (found != revisions.end()) return apply(found->policies, change);
  return RulesError{RulesError::Kind::unknown_version,
                    "the history has no such version; choose one that it lists"};
}

Node RuleKeeper::this_node() {
  Node node = identity_;
  const RulesInForce rules = stage_.describe();
  node.rules_version = rules.revision.version;
  if (rules.failure) node.error = rules.failure->problem;
  const std::lock_guard lock(report_mutex_);
  if (report_) node.report = report_();
  node.seen = std::chrono::system_clock::now();
  return node;
}

std::vector<Node> RuleKeeper::nodes() {
  std::vector<Node> nodes = edits_->other_nodes();
  std::erase_if(nodes, [&](const Node& node) { return node.id == identity_.id; });
  std::ranges::sort(nodes, {}, [](const Node& node) { return std::tie(node.started, node.id); });
  nodes.insert(nodes.begin(), this_node());
  return nodes;
}

void RuleKeeper::report_with(std::function<std::string()> report) {
  const std::lock_guard lock(report_mutex_);
  report_ = std::move(report);
}

}  // namespace sluice::server
