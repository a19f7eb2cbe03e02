#include "thread/background.hpp"

#include <pthread.h>

#include <csignal>
#include <stdexcept>
#include <utility>

namespace sluice::detail {
namespace {

thread_local bool in_background = false;

/// Blocks this thread's signals, for a new thread to inherit.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

 private:
  sigset_t previous_{};
};

}  // namespace

std::thread start_background_thread(const char* name, std::function<void()> work) {
  const SignalsBlocked blocked;
  std::thread thread([work = std::move(work)] {
    in_background = true;
    work();
  });
  pthread_setname_np(thread.native_handle(), name);
  return thread;
}

bool may_block() { return !in_background; }

void require_may_block() {
  if (!in_background) return;
  throw std::logic_error(
      "sluice: a blocking call inside a callback could wait for ever; use the callback form");
}

}  // namespace sluice::detail
