#include "live/stage.hpp"

#include <utility>

#include <fmt/format.h>

#include "live/records.hpp"
#include "live/store_change.hpp"
#include "text/printable.hpp"

namespace sluice::server {

Stage::Stage(Engine& engine, const std::filesystem::path& file, LogSink sink)
    : log(std::move(sink)), engine_(engine), description_{.file = file.string()} {}

void Stage::rehearse(const Rules& rules) const {
  if (prepare_) prepare_(rules);
}

void Stage::put(std::shared_ptr<const RuleText> file, std::shared_ptr<const RuleText> edited,
                Revision revision) {
  Rules rules = (edited ? edited : file)->rules();
  const std::string put_off =
      store_ ? changes_to_store(*store_, rules.store.value_or(StoreOptions())) : "";
  if (store_) rules.store = store_;
  const std::function<void()> commit = prepare_ ? prepare_(rules) : [] {};
  engine_.load(rules);
  commit();
  store_ = rules.store;
  put_off.empty()
      ? mend(Subject::store)
      : fail(Subject::store,
             fmt::format("{}: {}: the change waits for a restart; the rest of the file is in force",
                         path(), put_off));

  const std::lock_guard lock(mutex_);
  description_.revision = std::move(revision);
  description_.file_version = version_of(file->policies());
  description_.is_shared = rules.store && !rules.store->redis.empty();
  file_ = std::move(file);
  edited_ = std::move(edited);
}

void Stage::fail(Subject subject, const std::string& problem) {
  const std::string line = detail::printable(problem);
  {
    const std::lock_guard lock(mutex_);
    auto& failure = failures_.at(static_cast<std::size_t>(subject));
    if (failure && failure->problem == line) return;
    failure = {std::chrono::system_clock::now(), line};
  }
  log(LogLevel::warning, subject == Subject::store ? line : "keeping the rules in force: " + line);
}

void Stage::mend(Subject subject) {
  const std::lock_guard lock(mutex_);
  failures_.at(static_cast<std::size_t>(subject)).reset();
}

bool Stage::has_failed(Subject subject) const {
  return failures_.at(static_cast<std::size_t>(subject)).has_value();
}

RulesInForce Stage::describe() const {
  const std::lock_guard lock(mutex_);
  RulesInForce description = description_;
  const auto& [of_file, of_edit, of_store] = failures_;
  description.failure = of_file ? of_file : of_edit ? of_edit : of_store;
  return description;
}

}  // namespace sluice::server
