#pragma once

#include <atomic>
#include <list>
#include <mutex>
#include <string>
#include <thread>
#include <utility>

#include "support/socket.hpp"

namespace sluice::test {

/// Passes connections on to a loopback port, and can keep replies back.
class Relay {
 public:
  explicit Relay(int target) : target_(target), acceptor_([this] { accept_all(); }) {}
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;

  ~Relay() {
    stopping_ = true;
    listener_.shut_down();
    acceptor_.join();
    cut();
  }

  [[nodiscard]] std::string url() const {
    return "redis://127.0.0.1:" + std::to_string(listener_.port());
  }

  /// The next reply is delivered only with the one after it on its connection.
  void delay_next_reply() { delay_ = true; }
  [[nodiscard]] bool has_delayed() const { return !delay_; }

  void cut() {
    const std::lock_guard lock(mutex_);
    for (const Pair& pair : pairs_) pair.shut_down();
  }

 private:
  struct Pair {
    void shut_down() const {
      client.shut_down();
      server.shut_down();
    }

    Socket client;
    Socket server;
    std::jthread requests{};
    std::jthread replies{};
  };

  void accept_all() {
    while (!stopping_) {
      auto client = listener_.accept();
      if (!client) continue;
      const std::lock_guard lock(mutex_);
      Pair& pair = pairs_.emplace_back(std::move(*client), Socket(target_));
      pair.requests = std::jthread([this, &pair] { pump(pair, pair.client, pair.server); });
      pair.replies = std::jthread([this, &pair] { pump(pair, pair.server, pair.client); });
    }
  }

  void pump(const Pair& pair, Socket& from, const Socket& to) {
    for (std::string held;;) {
      if (!from.readable(std::chrono::seconds(1))) continue;
      const std::string bytes = from.read_some();
      if (bytes.empty()) return pair.shut_down();
      held += bytes;
      if (&from != &pair.server || !delay_.exchange(false)) to.send(std::exchange(held, {}));
    }
  }

  int target_;
  Listener listener_;
  std::atomic<bool> delay_ = false;
  std::atomic<bool> stopping_ = false;
  std::mutex mutex_;
  std::list<Pair> pairs_;
  std::thread acceptor_;
};

}  // namespace sluice::test
