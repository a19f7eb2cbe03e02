#include "net/mailbox.hpp"

#include <sys/eventfd.h>

#include <utility>

namespace sluice::server {

Mailbox::Mailbox(EventLoop& loop) : bell_(checked(eventfd(0, EFD_CLOEXEC), "eventfd")) {
  watch_.emplace(loop, bell_, static_cast<Task&>(*this));
}

void Mailbox::post(std::function<void()> work) {
  {
    const std::scoped_lock lock(mutex_);
    if (closed_) return;
    waiting_.push_back(std::move(work));
    if (waiting_.size() > 1) return;
  }
  // Every write is a new edge, so the loop need never read the counter.
  eventfd_write(bell_.get(), 1);
}

void Mailbox::close() {
  watch_.reset();
  unlink();
  std::vector<std::function<void()>> dropped;
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  dropped.swap(waiting_);
}

void Mailbox::run() {
  {
    const std::scoped_lock lock(mutex_);
    running_.swap(waiting_);
  }
  for (const auto& work : running_) work();
  running_.clear();
}

}  // namespace sluice::server
