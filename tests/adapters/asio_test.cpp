#include <chrono>
#include <optional>
#include <thread>

#include <gtest/gtest.h>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>
#include <sluice/asio.hpp>
#include <sluice/engine.hpp>

#include "redis/servers.hpp"
#include "support/wait_until.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;
namespace asio = boost::asio;

/// A lock that the test holds, under a limit with room for one more call.
class AsioWait : public testing::Test {
 protected:
  /// Whether the lock and the last of the quota come free.
  bool all_comes_back() {
    return wait_until([&] { return static_cast<bool>(guard.admit({})); });
  }

  Engine engine{{.clock = std::make_shared<ManualClock>()}};
  Guard guard = engine.guard("p", {.limits = {{.key = "global", .count = 2}}, .lock = Lock{}});
  Permit held = guard.admit({});
  std::optional<asio::io_context> context{std::in_place};
  std::optional<Permit> answer;
  std::function<void(Permit)> keep = [this](Permit permit) { answer = std::move(permit); };
};

TEST_F(AsioWait, ALateAnswerKeepsTheContextRunningAndComesOnTheHandlersExecutor) {
  const auto strand = make_strand(*context);
  async_admit(guard, {}, bind_executor(strand, [&](Permit permit) {
                EXPECT_TRUE(strand.running_in_this_thread());
                keep(std::move(permit));
              }));
  context->poll();
  EXPECT_FALSE(answer || context->stopped());
  const std::jthread releaser([&] { held.finish(Outcome::success); });
  context->run();
  EXPECT_GT(answer.value().fence(), held.fence());
}

TEST_F(AsioWait, ACancelledAdmissionCompletesAtOnceAndGivesAllBack) {
  asio::cancellation_signal cancel;
  async_admit(guard, {}, bind_executor(*context, bind_cancellation_slot(cancel.slot(), keep)));
  cancel.emit(asio::cancellation_type::terminal);
  context->run();
  EXPECT_EQ(answer.value().rejection().reason, Reason::unavailable);
  cancel.emit(asio::cancellation_type::terminal);
  held.finish(Outcome::success);
  EXPECT_TRUE(all_comes_back());
}

TEST_F(AsioWait, AnAdmissionThatOutlivesItsContextGivesAllBack) {
  async_admit(guard, {}, bind_executor(*context, keep));
  context.reset();
  held.finish(Outcome::success);
  EXPECT_TRUE(all_comes_back());
  EXPECT_FALSE(answer);
}

TEST_F(AsioWait, APermitThatIsNeverDeliveredGivesBackEvenAPlainLimit) {
  const Guard plain = engine.guard("plain", {.limits = {{.key = "global", .count = 1}}});
  async_admit(plain, {}, bind_executor(*context, keep));
  EXPECT_FALSE(answer);
  EXPECT_FALSE(plain.admit({}));
  context.reset();
  EXPECT_TRUE(plain.admit({}));
}

TEST(Asio, FuturesAndDeferredOperationsAreTokens) {
  Engine engine;
  const Guard guard = engine.guard("p", {.limits = {{.key = "global", .count = 1}}});
  auto later = async_admit(guard, {}, asio::deferred);
  Permit permit = async_admit(guard, {}, asio::use_future).get();
  EXPECT_TRUE(permit);
  async_finish(permit, Outcome::success, asio::use_future).get();
  EXPECT_EQ(std::move(later)(asio::use_future).get().rejection().reason, Reason::limited);
}

asio::awaitable<void> order_twice(Engine& engine) {
  const Guard guard = engine.guard("order");
  const Call call{.params = {{"id", "1"}}};
  Permit first = co_await async_admit(guard, call, asio::use_awaitable);
  co_await async_finish(first, Outcome::success, "receipt", asio::use_awaitable);
  const Permit second = co_await async_admit(guard, call, asio::use_awaitable);
  EXPECT_EQ(second.rejection().replay, "receipt");

  const HttpRequest request{.method = "POST", .target = "/orders?id=2", .peer = "::1"};
  const HttpResponse response{.status = 201, .body = "made"};
  Route route = engine.route(request);
  Permit third = co_await async_admit(route, request, asio::use_awaitable);
  co_await async_finish(route, third, response, asio::use_awaitable);
  const Permit fourth = co_await async_admit(route, request, asio::use_awaitable);
  EXPECT_EQ(route.refusal(fourth, "").body, "made");
}

TEST(Asio, ACoroutineAdmitsAndFinishesCallsAndRequestsOnRedis) {
  const RedisServer redis;
  Engine engine({.store = store_at(redis.url())});
  engine.load(
      parse_rules("policies: { order: { match: /orders, idempotent: { key: param.id, window: 1h, "
                  "replay: true } } }"));
  asio::io_context context;
  auto done = co_spawn(context, order_twice(engine), asio::use_future);
  context.run();
  done.get();
}

}  // namespace
}  // namespace sluice::test
