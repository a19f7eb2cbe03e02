#include "proxy/worker_context.hpp"

#include <utility>

namespace sluice::server {
namespace {

constexpr std::size_t max_spare_requests = 256;
constexpr std::size_t max_spare_request_size = 16 * 1024;

}  // namespace

WorkerContext::WorkerContext(SharedContext& of_server)
    : shared(of_server),
      mailbox(std::make_shared<Mailbox>(loop)),
      now(shared.clock()),
      settings_(shared.settings) {
  spare_storage_.reserve(max_spare_requests);
}

UpstreamPool& WorkerContext::pool_for(const Upstream& upstream) {
  const auto pool_named = [&](const std::string& name) -> UpstreamPool& {
    return pools.try_emplace(name, *this, upstream).first->second;
  };
  if (upstream.ca_file.empty() && upstream.server_name.empty()) return pool_named(upstream.url);
  return pool_named(pool_name(upstream));
}

void WorkerContext::sweep_pools() {
  for (auto pool = pools.begin(); pool != pools.end();) {
    if (pool->second.is_unused() && !settings().pool_names.contains(pool->first)) {
      pool = pools.erase(pool);
    } else {
      pool++->second.sweep();
    }
  }
}

std::unique_ptr<RequestStorage> WorkerContext::take_storage() {
  if (spare_storage_.empty()) {
    auto storage = std::make_unique<RequestStorage>();
    storage->admission = std::make_shared<Admission>(loop, mailbox, settlements);
    return storage;
  }
  std::unique_ptr<RequestStorage> storage = std::move(spare_storage_.back());
  spare_storage_.pop_back();
  return storage;
}

void WorkerContext::recycle(std::unique_ptr<RequestStorage> storage) {
  const std::size_t size = storage->text.capacity() + storage->body.capacity() +
                           storage->head.fields.capacity() * sizeof(Field);
  if (!storage->admission->end() || size > max_spare_request_size ||
      spare_storage_.size() == max_spare_requests) {
    return;
  }
  storage->body.clear();
  spare_storage_.push_back(std::move(storage));
}

}  // namespace sluice::server
