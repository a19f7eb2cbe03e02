#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/rule_text.hpp>
#include <sluice/store.hpp>

#include "live/live_rules.hpp"
#include "live/stage.hpp"

namespace sluice::server {

/// Keeps edits of the policies and their history, and decides what a stage has in force.
/// `other_nodes` is thread-safe; the rest is for one thread at a time.
class Edits {
 public:
  virtual ~Edits() = default;

  /// Puts a file that was just read in force, under any edit that holds. Throws `ConfigError`.
  virtual void load(std::shared_ptr<const RuleText> file) = 0;
  /// Puts in force the stage's file with other policies. Throws `RulesError` or `ConfigError`.
  virtual void apply(std::shared_ptr<const RuleText> edited, std::string_view note) = 0;
  [[nodiscard]] virtual RuleText::Author author_of(std::string_view policies) const = 0;
  /// Newest first. It may lack the revision in force.
  [[nodiscard]] virtual std::vector<Revision> history() = 0;

  /// Gives a heartbeat, and takes up what other nodes have done.
  virtual void keep_up() {}
  [[nodiscard]] virtual std::vector<Node> other_nodes() { return {}; }
};

/// Edits that rewrite the rule file. The history is kept in `history_file`, unless that is empty.
[[nodiscard]] std::unique_ptr<Edits> edits_in_file(Stage& stage,
                                                   std::filesystem::path history_file);

/// Edits that go to every node through Redis.
[[nodiscard]] std::unique_ptr<Edits> edits_in_redis(Stage& stage, const StoreOptions& store,
                                                    const std::string& node_id,
                                                    std::function<Node()> this_node);

}  // namespace sluice::server
