#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/call.hpp>
#include <sluice/clock.hpp>
#include <sluice/guard.hpp>
#include <sluice/permit.hpp>
#include <sluice/store.hpp>

namespace sluice {

class Engine;
class Route;

/// Keeps writes that are over a policy's limits in Redis, and delivers them at the limits' pace.
struct Defer {
  /// Encrypts what is stored. At least 32 bytes.
  std::string secret{};
  /// A second secret that only decrypts, for a rotation.
  std::string other_secret{};
  /// How many calls, and how many bytes of them, may wait or be set aside.
  std::int64_t max_backlog = 10'000;
  std::size_t max_bytes = std::size_t{64} << 20;
  /// A call that has waited this long expires undelivered.
  Duration max_age = std::chrono::hours(1);
  /// How long a call stays with a node that has crashed.
  Duration lease = std::chrono::seconds(30);
  /// Whether a delivery whose outcome is unknown is made again, rather than set aside.
  bool repeat_safe = false;

  bool operator==(const Defer&) const = default;
};

/// What has become of one deferred call.
struct Deferred {
  enum class State { queued, delivering, delivered, failed, refused, set_aside, expired, dropped };

  std::string id{};
  State state = State::queued;
  /// That of the delivery or the refusal, or zero.
  int status = 0;
  /// Since it was queued.
  Duration age{};
};

[[nodiscard]] std::string_view to_string(Deferred::State state);

/// A deferred call that has now been admitted. Borrowed until the delivering function returns.
struct Delivery {
  std::string_view id;
  const Call& call;
  std::string_view payload;
  /// Finished with the result's outcome, unless the function finishes it first.
  Permit& permit;
  /// Null unless the call came by a route.
  Route* route;
};

struct DeliveryResult {
  /// `not_started` is tried again, unless `status` is 401. That, `unknown` and an exception are set
  /// aside.
  Outcome outcome = Outcome::success;
  int status = 0;
};

/// Called on up to eight threads of the deferrer's own, where it may block.
using Deliver = std::function<DeliveryResult(const Delivery&)>;

struct Submission {
  /// If true, the caller does the work now.
  Permit permit;
  /// Set if the call was deferred, in which case the permit is a refusal.
  std::string id{};
};

/// Admits or defers the calls of one policy, and delivers those that any node has deferred.
/// Thread-safe. Callbacks are called as an `AdmitCallback` is.
class Deferrer {
 public:
  /// Throws `ConfigError` if the policy has no `defer`.
  Deferrer(const Guard& guard, Deliver deliver);
  /// For a policy of the rules in force, whose calls may come by a route. Borrows the engine.
  Deferrer(const Engine& engine, std::string_view policy, Deliver deliver);
  Deferrer(const Deferrer&) = delete;
  Deferrer& operator=(const Deferrer&) = delete;
  /// Waits for the deliveries under way.
  ~Deferrer();

  /// `payload` is stored with the call, for the delivering function.
  [[nodiscard]] Submission submit(const Call& call, std::string_view payload);
  void submit(const Call& call, std::string_view payload, std::function<void(Submission)> done);
  /// Whether the request is a write that needs no signature, and this is the most specific of its
  /// policies that defer.
  [[nodiscard]] bool covers(const Route& route, const HttpRequest& request) const;
  /// In place of `Route::admit`.
  void submit(Route& route, const HttpRequest& request, std::string_view payload,
              std::function<void(Submission)> done);

  struct Found {
    /// False if Redis gave no answer.
    bool is_answered = false;
    std::optional<Deferred> call{};
  };
  [[nodiscard]] Found find(std::string_view id);
  void find(std::string_view id, std::function<void(Found)> done);

  /// Begins no more deliveries.
  void stop();
  /// After `stop`, whether those under way have ended.
  [[nodiscard]] bool stopped() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

/// An operator's view of a policy's backlog, which delivers nothing. Each call blocks, and throws
/// `std::runtime_error` if Redis fails.
class DeferredCalls {
 public:
  DeferredCalls(const StoreOptions& store, std::string_view policy, const Defer& defer);
  ~DeferredCalls();

  /// Those that are queued, delivering or set aside, oldest first.
  [[nodiscard]] std::vector<Deferred> list();
  /// Queues a call that is set aside. False if there is none of this id.
  bool retry(std::string_view id);
  /// Deletes a call that is queued or set aside. False if there is none of this id.
  bool drop(std::string_view id);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace sluice
