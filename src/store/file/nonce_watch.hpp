#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "kernel/reading.hpp"
#include "store/file/file.hpp"

namespace sluice::detail {

/// The signatures whose nonces a crash may have lost. Dates count from the Unix epoch.
struct NonceLoss {
  /// Those dated no later than this.
  Micros dated_until = 0;
  /// And, where their dates were lost too, all that could have been accepted by this date.
  Micros accepted_until = 0;
  /// In the store's time.
  Micros noticed_at = 0;
};

/// Stands in for the nonces that are not yet saved. It keeps the latest date of any signature that
/// was accepted, in a file that is never synced: the kernel holds it if the process dies, so it is
/// believed only within one boot. Thread-safe, but for `begin`.
class NonceWatch {
 public:
  /// What the last process left in `file`: zero if it had nothing to lose, and nothing if unknown.
  [[nodiscard]] static std::optional<Micros> latest_date_in(const File& file);

  explicit NonceWatch(std::function<Micros()> store_time) : store_time_(std::move(store_time)) {}

  void begin(const NonceLoss& loss) { loss_ = loss; }
  [[nodiscard]] const NonceLoss& loss() const { return loss_; }
  /// Writes to `file` from now on.
  void keep_in(std::shared_ptr<const File> file);
  /// For when every nonce that was accepted has been saved, and no more will be.
  void reset();

  [[nodiscard]] bool may_be_lost(Micros signed_at, Micros max_age) const;
  /// Before a signature is accepted. Writes only when the date enters a later second.
  void accept(Micros signed_at);

 private:
  void write(Micros date);

  std::function<Micros()> store_time_;
  NonceLoss loss_;
  std::mutex mutex_;
  std::shared_ptr<const File> file_;
  std::atomic<Micros> latest_ = 0;
};

}  // namespace sluice::detail
