#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include <sluice/engine.hpp>
#include <sluice/log.hpp>
#include <sluice/rule_text.hpp>

#include "live/live_rules.hpp"

namespace sluice::server {

/// As `Server::prepare_reload`, for all that serves the rules beside the engine.
using PrepareReload = std::function<std::function<void()>(const Rules&)>;

/// The rules in force on this node. `describe` is thread-safe; the rest is for one thread at a
/// time.
class Stage {
 public:
  /// What could not be put in force.
  enum class Subject { file, edit, store };

  Stage(Engine& engine, const std::filesystem::path& file, LogSink sink);

  /// From now on, each change goes through this too. Null while nothing serves.
  void serve_with(PrepareReload prepare) { prepare_ = std::move(prepare); }
  [[nodiscard]] bool is_serving() const { return prepare_ != nullptr; }

  /// Throws `ConfigError` if the servers could not take these rules.
  void rehearse(const Rules& rules) const;
  /// Puts `file` in force, with the policies of `edited` unless that is null. Throws `ConfigError`
  /// and changes nothing. The store keeps the settings that it was opened with.
  void put(std::shared_ptr<const RuleText> file, std::shared_ptr<const RuleText> edited,
           Revision revision);

  /// Logs it, unless that is what is wrong already.
  void fail(Subject subject, const std::string& problem);
  void mend(Subject subject);
  [[nodiscard]] bool has_failed(Subject subject) const;

  // Only once something has been put in force.
  [[nodiscard]] const std::shared_ptr<const RuleText>& file() const { return file_; }
  [[nodiscard]] const Rules& rules() const { return (edited_ ? edited_ : file_)->rules(); }
  [[nodiscard]] const Revision& revision() const { return description_.revision; }
  [[nodiscard]] const std::string& file_version() const { return description_.file_version; }

  [[nodiscard]] const std::string& path() const { return description_.file; }
  [[nodiscard]] RulesInForce describe() const;

  const LogSink log;

 private:
  Engine& engine_;
  PrepareReload prepare_;
  /// As it was opened.
  std::optional<StoreOptions> store_;
  std::shared_ptr<const RuleText> file_;
  std::shared_ptr<const RuleText> edited_;
  /// Guards changes to what `describe` reads.
  mutable std::mutex mutex_;
  RulesInForce description_;
  std::array<std::optional<RulesInForce::Failure>, 3> failures_;
};

}  // namespace sluice::server
