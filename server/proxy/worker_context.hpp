#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/engine.hpp>

#include "http/head.hpp"
#include "net/endpoint.hpp"
#include "net/event_loop.hpp"
#include "net/mailbox.hpp"
#include "proxy/admission.hpp"
#include "proxy/byte_budget.hpp"
#include "proxy/failure_log.hpp"
#include "proxy/settings.hpp"
#include "proxy/swappable.hpp"
#include "proxy/upstream_pool.hpp"

namespace sluice::server {

/// What all the workers of a server share.
struct SharedContext {
  const Engine& engine;
  Swappable<Settings> settings;
  const std::function<Duration()> clock;
  const std::function<std::vector<Endpoint>(const HostPort&)> resolver;
  FailureLog failures;
  ByteBudget held_bytes;
  /// Last, as its threads use the rest. Set before any worker starts.
  std::optional<Deferrals> deferrals{};
};

/// The memory of one request, which is recycled so that the next one allocates nothing.
struct RequestStorage {
  /// What `head` points into.
  std::string text;
  RequestHead head;
  /// As much of the body as arrived before the request was decided.
  std::string body;
  std::shared_ptr<Admission> admission;
};

/// What the connections of one loop share. For that loop's thread only.
struct WorkerContext {
  explicit WorkerContext(SharedContext& of_server);
  ~WorkerContext() { mailbox->close(); }

  /// Those in force, valid until the next call.
  const Settings& settings() { return settings_.get(); }
  UpstreamPool& pool_for(const Upstream& upstream);
  /// Also drops those of upstreams that the rules no longer have.
  void sweep_pools();
  std::unique_ptr<RequestStorage> take_storage();
  void recycle(std::unique_ptr<RequestStorage> storage);
  void report(std::string_view subject, std::string_view cause) {
    shared.failures.report(now, subject, cause);
  }

  SharedContext& shared;
  EventLoop loop;
  std::shared_ptr<Mailbox> mailbox;
  std::shared_ptr<SettlementToken> settlements = std::make_shared<SettlementToken>();
  /// As of the last sweep.
  Duration now;
  bool draining = false;
  std::map<std::string, UpstreamPool, std::less<>> pools;
  /// Scratch space, which no task may rely on once it yields.
  ReplyHead reply_head;
  std::string added_headers;

 private:
  Swappable<Settings>::Reader settings_;
  std::vector<std::unique_ptr<RequestStorage>> spare_storage_;
};

}  // namespace sluice::server
