#include "proxy/worker.hpp"

#include <csignal>
#include <utility>

namespace sluice::server {
namespace {

/// The worker that runs on this thread.
thread_local const Worker* current = nullptr;

}  // namespace

Worker::Worker(SharedContext& shared, Duration sweep_interval)
    : context_(shared), ticker_(context_.loop, sweep_interval, [this] { sweep(); }) {}

void Worker::start() {
  thread_ = std::thread([this] { run(); });
}

void Worker::adopt(Arrival arrival) {
  if (current == this) return open(std::move(arrival));
  post(
      [this, shared = std::make_shared<Arrival>(std::move(arrival))] { open(std::move(*shared)); });
}

void Worker::drain() {
  post([this] { context_.draining = true; });
}

void Worker::stop() {
  post([this] { stopping_ = true; });
  if (thread_.joinable()) thread_.join();
}

void Worker::run() {
  current = this;
  // `splice` has no MSG_NOSIGNAL.
  sigset_t broken_pipe;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);

  const auto is_drained = [this] {
    return context_.draining && connections_.empty() && context_.settlements.use_count() == 1;
  };
  while (!stopping_ && !is_drained()) context_.loop.turn();
  connections_.clear();
  finished_ = true;
}

void Worker::open(Arrival arrival) {
  try {
    ClientConnection::open(connections_, context_, std::move(arrival));
  } catch (const std::exception& error) {
    context_.report("dropped a connection", error.what());
  }
}

void Worker::sweep() {
  context_.now = context_.shared.clock();
  for (ClientConnection& connection : connections_) connection.check_deadlines();
  context_.sweep_pools();
  context_.shared.failures.catch_up(context_.now);
  if (draining_for_.measure(context_.now, context_.draining) > context_.settings().timeouts.drain) {
    context_.report("stopping", "the drain timed out, so requests in flight were cut off");
    stopping_ = true;
  }
}

}  // namespace sluice::server
