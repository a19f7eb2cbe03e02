#pragma once

#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "store/redis/topology.hpp"

namespace sluice::detail {

/// Runs commands on the Redis that holds one hash slot, from a thread of its own. Thread-safe.
class ScriptRunner {
 public:
  struct Answer {
    /// Each string or number of the reply, in order.
    std::vector<std::string> parts{};
    /// Empty unless Redis failed, in which case the action may or may not have run.
    std::string fault{};
    /// Whether the fault is that it was sent and never answered.
    bool is_lost = false;

    [[nodiscard]] std::int64_t number(std::size_t index = 0) const;
  };
  using Action = std::vector<std::string>;
  using Done = std::function<void(Answer)>;

  /// Each command is `preamble` and then an action, and its keys share the slot of `key`.
  ScriptRunner(const StoreOptions& store, std::string_view key, std::vector<std::string> preamble);
  ~ScriptRunner() { close(); }

  /// `done` is called once, on the runner's thread unless it is closed.
  void run(const Action& action, Done done);
  Answer run(const Action& action);
  /// Waits for the actions under way, and fails all later ones. Not from a `done`.
  void close();

 private:
  struct Request;
  void send(const std::shared_ptr<Request>& request);
  void send_waiting();
  void end(Request& request, Answer answer);

  redis::Settings settings_;
  std::vector<std::string> preamble_;
  std::uint16_t slot_;
  EventLoop loop_;
  std::vector<std::shared_ptr<Request>> waiting_;
  redis::Topology topology_;
  std::mutex mutex_;
  std::size_t under_way_ = 0;
  bool closed_ = false;
  std::thread thread_;
};

/// Calls `start` with a callback, and waits for the value that it is given.
template <class Value>
Value await_value(const auto& start) {
  const auto promise = std::make_shared<std::promise<Value>>();
  std::future<Value> value = promise->get_future();
  start([promise](Value given) { promise->set_value(std::move(given)); });
  return value.get();
}

}  // namespace sluice::detail
