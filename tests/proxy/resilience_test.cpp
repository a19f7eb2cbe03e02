#include "proxy/played_upstream.hpp"

namespace sluice::test {
namespace {

using Retries = PlayedUpstream;

class Breakers : public PlayedUpstream {
 protected:
  [[nodiscard]] std::vector<std::string> changes() const {
    std::vector<std::string> lines = proxy->log();
    std::erase_if(lines, [](const std::string& line) { return !line.starts_with("the breaker"); });
    return lines;
  }
};

const std::string retrying = "upstream: {retry: {attempts: 3, backoff: 10ms}}";
const std::string breaking = "upstream: {breaker: {failure_count: 1, open_for: 5s}}";

TEST_F(Retries, RepeatASafeRequestUpToItsAttempts) {
  serve(retrying);
  Work first = begin("PUT /", "", "body");
  first.upstream.send(reply_text(503));
  await_attempt(10ms);
  Work second = take(std::move(first.client));
  second.upstream.close();
  await_attempt(10ms);
  Work third = take(std::move(second.client));
  EXPECT_EQ(third.request.body, "body");
  EXPECT_EQ(third.reply(500, "the last").body, "the last");
}

TEST_F(Retries, NeverRepeatWorkThatMayHaveBeenDone) {
  serve(retrying);
  EXPECT_EQ(begin("POST /").reply(503).status(), 503);
  serve(retrying + ", idempotent: {key: request}");
  EXPECT_EQ(begin("PUT /").reply(503).status(), 503);
}

TEST_F(Retries, NeedEveryMethodThatARequestNamesToBeIdempotent) {
  serve(retrying);
  EXPECT_EQ(begin("GET /", "X-HTTP-Method-Override: POST\r\n").reply(503).status(), 503);
  EXPECT_EQ(begin("PUT /?_method=PATCH").reply(503).status(), 503);
  Work first = begin("PUT /?_method=delete");
  first.upstream.send(reply_text(503));
  await_attempt(10ms);
  EXPECT_EQ(take(std::move(first.client)).reply(200).status(), 200);
}

TEST_F(Retries, RepeatAPostThatWasNeverSent) {
  const int port = free_port();
  serve("upstream: {url: '" + loopback_url(port) + "', retry: {backoff: 10ms}}");
  Socket client = send("POST /", "", "body");
  ASSERT_TRUE(wait_until([&] { return !proxy->log().empty(); }));
  proxy->elapse(0s);
  const TestUpstream late({}, "127.0.0.1", port);
  proxy->advance_limits(10ms);
  EXPECT_EQ(read_message(client).status(), 200);
  EXPECT_EQ(late.requests().at(0).body, "body");
}

TEST_F(Retries, RespectRetryAfter) {
  serve(retrying);
  EXPECT_EQ(begin("GET /").reply(503, "", "Retry-After: 60\r\n").header("Retry-After"), "60");
  Work work = begin("GET /");
  work.upstream.send(reply_text(503, "", "Retry-After: 1\r\n"));
  work.upstream.read_to_end();
  proxy->advance_limits(999ms);
  EXPECT_FALSE(listener.pending(a_while));
  proxy->advance_limits(1ms);
  EXPECT_EQ(take(std::move(work.client)).reply(200).status(), 200);
}

TEST_F(Breakers, OpenForAllThreadsWithATrueRetryAfterAndSpendNoQuota) {
  serve(breaking + ", limits: [{count: 2, per: 1h}]", "", {.threads = 2});
  begin("GET /").reply(500);
  EXPECT_EQ(proxy->fetch("GET /").header("Retry-After"), "5");
  proxy->advance_limits(4s);
  const HttpMessage refused = proxy->fetch("GET /");
  EXPECT_EQ(refused.status(), 503);
  EXPECT_EQ(refused.header("Retry-After"), "1");
  proxy->advance_limits(1s);
  EXPECT_EQ(begin("GET /").reply(200).status(), 200);
  EXPECT_THAT(changes(),
              ElementsAre(HasSubstr("is open"), HasSubstr("is half_open"), HasSubstr("is closed")));
}

TEST_F(Breakers, IgnoreOurOwnRefusalsAndTheUpstreamsNo) {
  serve(breaking + ", concurrency: {max: 1}");
  Work held = begin("GET /");
  EXPECT_EQ(proxy->status("GET /"), 503);
  held.reply(404);
  EXPECT_EQ(begin("GET /").reply(200).status(), 200);
  EXPECT_THAT(changes(), IsEmpty());
}

TEST_F(Breakers, CloseAfterProbesThatWereRefusedCancelledOrStuck) {
  serve(breaking + ", deny: [203.0.113.5]");
  begin("GET /").reply(500);
  proxy->advance_limits(5s);
  EXPECT_EQ(proxy->status("GET /", "X-Forwarded-For: 203.0.113.5\r\n"), 403);
  Work cancelled = begin("GET /");
  cancelled.client.reset();
  cancelled.upstream.read_to_end();
  const Work stuck = begin("GET /");
  EXPECT_EQ(proxy->status("GET /"), 503);
  proxy->advance_limits(5s);
  begin("GET /").reply(200);
  EXPECT_THAT(changes().back(), HasSubstr("is closed"));
}

}  // namespace
}  // namespace sluice::test
