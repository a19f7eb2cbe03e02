#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <string>
#include <thread>

#include "net/ticker.hpp"
#include "proxy/client_connection.hpp"
#include "proxy/worker_context.hpp"

namespace sluice::server {

/// A thread, its event loop, and the connections that it serves. Thread-safe once started.
class Worker {
 public:
  Worker(SharedContext& shared, Duration sweep_interval);
  ~Worker() { stop(); }

  /// For other work on the same thread. Not thread-safe.
  EventLoop& loop() { return context_.loop; }
  void start();
  /// Runs `work` on the worker's thread, in the order of posting.
  void post(std::function<void()> work) { context_.mailbox->post(std::move(work)); }

  void adopt(Arrival arrival);
  /// Ends the thread when its requests are done, or at the drain timeout.
  void drain();
  [[nodiscard]] bool finished() const { return finished_; }
  /// Ends the thread now and waits for it. Connections in use are reset.
  void stop();

 private:
  void run();
  void open(Arrival arrival);
  void sweep();

  WorkerContext context_;
  Ticker ticker_;
  ClientConnection::List connections_;
  Stall draining_for_;
  bool stopping_ = false;
  std::atomic<bool> finished_ = false;
  std::thread thread_;
};

}  // namespace sluice::server
