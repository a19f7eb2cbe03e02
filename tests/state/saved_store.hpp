#pragma once

#include <filesystem>
#include <mutex>
#include <optional>
#include <string>

#include <gmock/gmock.h>
#include <sluice/error.hpp>

#include "store/backend.hpp"
#include "store/memory/memory_store.hpp"
#include "store/open.hpp"
#include "support/temp_dir.hpp"
#include "support/wait_until.hpp"

namespace sluice::test {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::HasSubstr;

inline constexpr Duration first_date = 1'800'000'000s;

/// A memory store with a state file, which saves only when told to, and can be stopped or crashed.
class SavedStore : public testing::Test {
 protected:
  SavedStore() { clock->set_wall(first_date); }

  void start() {
    store = std::make_shared<detail::MemoryStore>(options, clock,
                                                  [this](LogLevel, std::string_view line) {
                                                    const std::lock_guard lock(log_mutex_);
                                                    log_.append(line) += '\n';
                                                  });
    policies_.emplace(store, clock);
  }

  void stop() {
    policies_.reset();
    ASSERT_TRUE(wait_until([&] { return store.use_count() == 1; }));
    store.reset();
  }

  /// Ends the store, and leaves the files as they were before.
  void crash() {
    const fs::path copy = files.path() / "copy";
    fs::copy(file.parent_path(), copy);
    stop();
    fs::remove_all(file.parent_path());
    fs::rename(copy, file.parent_path());
  }

  /// The next store's steady clock starts from zero again.
  void stay_down_for(Duration time) {
    const Duration date = clock->wall() + time;
    clock = std::make_shared<ManualClock>();
    clock->set_wall(date);
  }

  void restart(Duration downtime = {}) {
    stop();
    stay_down_for(downtime);
    start();
  }

  void save() { detail::save_state(*store); }
  [[nodiscard]] StateFileStats figures() const { return store->stats().file.value(); }
  [[nodiscard]] std::string log() {
    const std::lock_guard lock(log_mutex_);
    return log_;
  }

  Policies::Declared declare(const Policy& policy, std::string_view name = "policy") {
    if (!store) start();
    return policies_->declare(policy, name);
  }
  Policies::Declared limit(const Limit& given) { return declare({.limits = {given}}); }

  /// How many of `count` callers pass a limit of one an hour.
  int callers_passing(int count, int first = 0) {
    const auto policy = limit({.key = "param.id", .count = 1, .per = 1h});
    int passed = 0;
    for (int id = first; id < first + count; ++id)
      passed += passes(policy, 1, {.params = {{"id", std::to_string(id)}}});
    return passed;
  }

  TempDir files;
  fs::path file = files.path() / "state" / "rules.state";
  StoreOptions options{.file = file, .save_every = 1h};
  std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>();

 private:
  std::mutex log_mutex_;
  std::string log_;

 protected:
  std::shared_ptr<detail::MemoryStore> store;

 private:
  std::optional<Policies> policies_;
};

}  // namespace sluice::test
