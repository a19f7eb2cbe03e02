#include "proxy/upstream_addresses.hpp"

#include <algorithm>
#include <thread>
#include <utility>

#include "proxy/worker_context.hpp"

namespace sluice::server {
namespace {

constexpr std::chrono::seconds refresh_interval{10};
constexpr std::chrono::seconds retry_interval{1};

}  // namespace

UpstreamAddresses::UpstreamAddresses(WorkerContext& context, HostPort where)
    : context_(context), where_(std::move(where)), numeric_(is_numeric(where_)) {
  if (numeric_) {
    endpoints_ = resolve(where_);
  } else {
    look_up();
  }
}

bool UpstreamAddresses::ready(Waiter& waiter) {
  if (!endpoints_.empty() || !failure_.empty()) return true;
  if (!waiter.is_linked()) waiters_.push_back(waiter);
  return false;
}

bool UpstreamAddresses::contains(const Endpoint& endpoint) const {
  return numeric_ || std::ranges::find(endpoints_, endpoint) != endpoints_.end();
}

void UpstreamAddresses::prefer(const Endpoint& endpoint) {
  const auto found = std::ranges::find(endpoints_, endpoint);
  if (found != endpoints_.end()) std::ranges::rotate(endpoints_, found);
}

void UpstreamAddresses::refresh_if_due() {
  if (numeric_ || looking_up_) return;
  if (context_.now - looked_up_at_ >= (doubted_ ? retry_interval : refresh_interval)) look_up();
}

void UpstreamAddresses::look_up() {
  looking_up_ = true;
  doubted_ = false;
  // Detached, since a lookup cannot be interrupted and must not delay a stop.
  auto lookup = [this, where = where_, resolver = context_.shared.resolver,
                 mailbox = context_.mailbox] {
    try {
      mailbox->post([this, found = resolver(where)] { store(found, ""); });
    } catch (const std::exception& error) {
      mailbox->post([this, cause = std::string(error.what())] { store({}, cause); });
    }
  };
  try {
    std::thread(std::move(lookup)).detach();
  } catch (const std::system_error& error) {
    store({}, error.what());
  }
}

void UpstreamAddresses::store(std::vector<Endpoint> found, std::string failure) {
  looking_up_ = false;
  looked_up_at_ = context_.now;
  failure_ = std::move(failure);
  if (!found.empty()) {
    const std::vector<Endpoint> earlier = std::exchange(endpoints_, std::move(found));
    if (!earlier.empty()) prefer(earlier.front());
  }
  waiters_.clear_and_dispose([this](Waiter* waiter) { context_.loop.schedule(*waiter->task); });
}

}  // namespace sluice::server
