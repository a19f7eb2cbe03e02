#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include <sluice/log.hpp>
#include <sluice/store.hpp>

#include "store/file/nonce_watch.hpp"
#include "store/file/snapshot.hpp"
#include "store/file/state_file.hpp"

namespace sluice::detail {

/// Restores a memory store from its state file, and then saves it: every so often on a thread of
/// its own, and at the end. Faults of the disk are logged and counted. Thread-safe.
class StateKeeper {
 public:
  /// For a store that has no table yet. Throws `ConfigError` if the file is another store's.
  StateKeeper(const StoreOptions& options, MemoryCore& core, Catalog& catalog, LogSink log);
  StateKeeper(const StateKeeper&) = delete;
  StateKeeper& operator=(const StateKeeper&) = delete;
  ~StateKeeper();

  /// Writes whatever has changed, and returns when that is on the disk or has failed.
  void save();
  [[nodiscard]] StateFileStats stats() const;
  [[nodiscard]] NonceWatch& nonces() { return nonces_; }

 private:
  enum class Occasion { start, routine, stop };

  void restore();
  /// Null if the directory cannot be written.
  std::shared_ptr<const File> wait_for_lock();
  /// Returns the file's header if it was sound.
  std::optional<StateHeader> load();
  void resume(const StateHeader& header, Decoder& body);

  void run();
  /// Counts and reports a failure, and returns whether there was none.
  bool attempt(const std::function<void()>& writing);
  /// False if there was nothing to write.
  bool write(Occasion occasion);
  void take_over_file();
  void rewrite(Occasion occasion);
  [[nodiscard]] bool date_was_stepped() const;
  [[nodiscard]] bool is_bloated() const;
  StateHeader write_snapshot(const Snapshot& snapshot, Occasion occasion, Encoder& out);
  void count_save();
  void warn(const std::string& line) const;

  MemoryCore& core_;
  Catalog& catalog_;
  LogSink log_;
  Duration interval_;
  NonceWatch nonces_;

  /// Guards those down to the next mutex.
  std::mutex writing_mutex_;
  StateFile file_;
  /// Whether what is at the file's path may be replaced.
  bool owns_file_ = false;
  Snapshot unsaved_;
  Moment saved_;
  /// The file's size after the last rewrite, and the store's time then.
  std::uint64_t compact_size_ = 0;
  Micros compacted_at_ = 0;

  mutable std::mutex mutex_;
  StateFileStats stats_;
  bool is_stopping_ = false;
  std::condition_variable stopping_;
  std::thread thread_;
};

}  // namespace sluice::detail
