#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "net/event_loop.hpp"

namespace sluice::server {

/// Carries work from any thread to a loop, with one wake-up for all that is waiting. Senders share
/// it by `shared_ptr`, and so may outlive the loop.
class Mailbox final : private Task {
 public:
  explicit Mailbox(EventLoop& loop);

  /// Thread-safe. Once the mailbox is closed, `work` is dropped.
  void post(std::function<void()> work);
  /// Drops what is waiting. Call it before the loop is destroyed, and not while it runs elsewhere.
  void close();

 private:
  void run() override;

  Descriptor bell_;
  std::optional<Watch> watch_;
  std::mutex mutex_;
  std::vector<std::function<void()>> waiting_;
  bool closed_ = false;
  std::vector<std::function<void()>> running_;
};

}  // namespace sluice::server
