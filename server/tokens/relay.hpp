#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "service/service.hpp"
#include "tokens/node_mail.hpp"

namespace sluice::server::tokens {

/// Carries a call on a lease to the node that holds it, through Redis, so that a balancer may pick
/// any node. That node stays the lease's only keeper. Thread-safe; only `close` blocks.
class Relay : public std::enable_shared_from_this<Relay> {
 public:
  /// Answers another node's call. It runs on the relay's thread.
  using Serve = std::function<void(std::string_view path, std::string_view body, Service::Respond)>;

  Relay(const StoreOptions& store, std::string node, Serve serve);

  /// Takes other nodes' calls for the longest term of a lease, and a while after.
  void listen();
  /// Responds with `node`'s answer; or with 503 or 504, when the call may or may not have been
  /// made.
  void ask(std::string_view node, std::string_view path, std::string_view body,
           Service::Respond respond);
  /// Must be called before the last owner lets go. `serve` is not called afterwards.
  void close();

 private:
  using Steady = std::chrono::steady_clock;
  struct Awaited {
    Steady::time_point deadline;
    std::size_t bytes;
    Service::Respond respond;
  };

  void run();
  /// Waits until an exchange is due, and gives its letters. False once it is closed.
  bool await_turn(std::vector<Letter>& outgoing);
  void post(Letter letter);
  void read(Letter& letter);
  void settle(std::uint64_t serial, HttpReply reply);
  /// Answers for every call whose deadline is by `time`.
  void give_up(Steady::time_point time, int status, std::string_view why);

  NodeMail mail_;
  Serve serve_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<Letter> outbox_;
  /// By serial, and so by deadline.
  std::map<std::uint64_t, Awaited> awaited_;
  std::size_t awaited_bytes_ = 0;
  std::uint64_t last_serial_ = 0;
  Steady::time_point listens_until_{};
  /// For the relay's thread only.
  Steady::time_point is_lively_until_{};
  bool is_closed_ = false;
  std::thread thread_;
};

}  // namespace sluice::server::tokens
