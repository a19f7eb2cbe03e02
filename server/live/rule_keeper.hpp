#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include <sluice/engine.hpp>
#include <sluice/log.hpp>

#include "live/edits.hpp"
#include "live/live_rules.hpp"
#include "live/saved_rules.hpp"
#include "live/stage.hpp"

namespace sluice::server {

/// Keeps an engine, and what serves it, on the rules of a file and the edits to them.
class RuleKeeper final : public LiveRules {
 public:
  /// Loads the file into `engine`, which must outlive this, with the edit that Redis has for it.
  /// Throws `ConfigError`.
  RuleKeeper(Engine& engine, const std::filesystem::path& file, LogSink log);

  /// Calls `assemble` with the rules in force, and holds back changes until it has returned. From
  /// then on it watches the file and gives heartbeats, on a thread of its own. Call it once.
  void start(const std::function<PrepareReload(const Rules&)>& assemble);
  /// Refuses all further changes, so that what `assemble` made may stop.
  void freeze();

  [[nodiscard]] RulesInForce in_force() const override { return stage_.describe(); }
  [[nodiscard]] std::optional<RulesError> check(std::string_view policies) override;
  [[nodiscard]] std::optional<RulesError> apply(std::string_view policies,
                                                const Change& change) override;
  [[nodiscard]] std::vector<Revision> history() override;
  [[nodiscard]] std::optional<RulesError> roll_back(std::string_view version,
                                                    const Change& change) override;
  [[nodiscard]] std::optional<RulesError> reload() override;
  [[nodiscard]] std::vector<Node> nodes() override;
  void report_with(std::function<std::string()> report) override;

 private:
  /// Runs `work` as the only change, and returns the error that it throws.
  std::optional<RulesError> exclusively(const std::function<void()>& work);
  [[nodiscard]] std::shared_ptr<const RuleText> vetted(std::string_view policies) const;
  /// False if `read` gave nothing. Throws `RulesError`.
  bool load(std::optional<RuleText> (SavedRules::*read)(SavedRules::Time));
  [[nodiscard]] Node this_node();
  void keep_watch(const std::stop_token& stop);

  const Node identity_;
  std::mutex report_mutex_;
  std::function<std::string()> report_;

  /// Held for each change, and guards the three below.
  std::mutex mutex_;
  Stage stage_;
  SavedRules saved_;
  std::unique_ptr<Edits> edits_;
  std::jthread watcher_;
};

}  // namespace sluice::server
