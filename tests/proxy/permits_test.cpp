#include <sluice/signer.hpp>

#include "proxy/played_upstream.hpp"

namespace sluice::test {
namespace {

using testing::Contains;
using Permits = PlayedUpstream;

const std::string replaying = "idempotent: {key: header.Idempotency-Key, window: 1h, replay: true}";
const std::string key = "Idempotency-Key: k\r\n";
const std::string form_header = "Content-Type: application/x-www-form-urlencoded\r\n";
const std::string large(3000, 'x');

TEST_F(Permits, RefuseADoubleClickUntilTheWindowHasPassed) {
  serve("idempotent: {key: request, window: 3s}");
  Work first = begin("POST /", "", "a");
  EXPECT_EQ(proxy->status("POST /", "", "a"), 409);
  EXPECT_EQ(begin("POST /", "", "b").reply(200).status(), 200);
  EXPECT_EQ(first.reply(200).status(), 200);
  proxy->advance_limits(2999ms);
  EXPECT_EQ(proxy->status("POST /", "", "a"), 409);
  proxy->advance_limits(1ms);
  EXPECT_EQ(begin("POST /", "", "a").reply(200).status(), 200);
}

TEST_F(Permits, ReplayAFinishedRequestAndRefuseOtherUsesOfItsKey) {
  serve(replaying);
  EXPECT_EQ(proxy->status("POST /", "", "a"), 400);
  Work first =
      begin("POST /", key + "Accept-Encoding: gzip\r\nConnection: Idempotency-Key\r\n", "a");
  EXPECT_EQ(first.request.header("Accept-Encoding"), "identity");
  EXPECT_EQ(first.request.header("Idempotency-Key"), "k");
  EXPECT_EQ(proxy->status("POST /", key, "a"), 409);
  EXPECT_EQ(first.reply(201, "made", "Location: /1\r\nSet-Cookie: s=1\r\n").header("Set-Cookie"),
            "s=1");
  const HttpMessage again = proxy->fetch("POST /", key, "a");
  EXPECT_EQ(again.status(), 201);
  EXPECT_EQ(again.body, "made");
  EXPECT_EQ(again.header("Location"), "/1");
  EXPECT_EQ(again.header("Idempotent-Replayed"), "true");
  EXPECT_EQ(again.header("Set-Cookie"), std::nullopt);
  EXPECT_EQ(proxy->status("POST /", key, "b"), 422);
}

TEST_F(Permits, FrameAReplayAndGrantItToTheOriginAtHand) {
  serve(replaying, "cors_origins: ['https://b.example']");
  begin("POST /", key + "Origin: https://a.example\r\n")
      .reply(204, "", "Access-Control-Allow-Origin: https://a.example\r\n");
  const HttpMessage again = proxy->fetch("POST /", key + "Origin: https://b.example\r\n");
  EXPECT_EQ(again.status(), 204);
  EXPECT_EQ(again.header("Content-Length"), std::nullopt);
  EXPECT_EQ(again.header("Access-Control-Allow-Origin"), "https://b.example");

  Work head = begin("HEAD /", "Idempotency-Key: h\r\n");
  head.upstream.send("HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\n");
  EXPECT_EQ(read_head(head.client).header("Content-Length"), "5");
  head.client.send(request_text("HEAD /", "Idempotency-Key: h\r\n"));
  const HttpMessage replayed = read_head(head.client);
  EXPECT_EQ(replayed.status(), 200);
  EXPECT_EQ(replayed.header("Content-Length"), std::nullopt);
}

TEST_F(Permits, FreeAKeyAfterAFailureByStatusHeaderOrJson) {
  serve(replaying + ", failure: {header: X-Error}");
  begin("POST /", key).reply(400);
  begin("POST /", key).reply(200, "", "X-Error: 1\r\n");
  begin("POST /", key).reply(200, "done");
  EXPECT_EQ(proxy->fetch("POST /", key).body, "done");

  serve("idempotent: {key: request}, failure: {json: code, not: 0}");
  begin("POST /").reply(200, R"({"code":7})");
  begin("POST /").reply(200, R"({"code":0})");
  EXPECT_EQ(proxy->status("POST /"), 409);
}

TEST_F(Permits, KeepAKeyWhoseOutcomeIsUnknown) {
  serve(replaying);
  Work broken = begin("PUT /", key);
  broken.upstream.close();
  EXPECT_EQ(read_message(broken.client).status(), 502);
  EXPECT_THAT(proxy->fetch("PUT /", key).body, HasSubstr("may have been handled"));

  Work silent = begin("POST /", "Idempotency-Key: s\r\n");
  proxy->elapse(61s);
  EXPECT_EQ(read_message(silent.client).status(), 504);
  EXPECT_THAT(proxy->fetch("POST /", "Idempotency-Key: s\r\n").body,
              HasSubstr("may have been handled"));
}

TEST_F(Permits, PassOnAnOversizedReplyWithoutStoringIt) {
  serve("idempotent: {key: header.Idempotency-Key, replay: true, max_reply: 1KiB}");
  EXPECT_EQ(begin("POST /", key).reply(200, large).body, large);
  EXPECT_EQ(proxy->status("POST /", key), 409);
}

TEST_F(Permits, GiveBackWhatNeverReachedTheUpstream) {
  listener.shut_down();
  for (const std::string more : {"", ", idempotent: {key: request}"}) {
    serve("limits: [{count: 1}]" + more);
    EXPECT_EQ(proxy->status("POST /"), 502);
    EXPECT_EQ(proxy->status("POST /"), 502);
  }
}

TEST_F(Permits, HoldALockUntilAStreamedReplyEndsAndSendARisingFence) {
  serve("lock: {wait: 0s}");
  Work first = begin("POST /", "Sluice-Fence: 999999999999999999\r\n");
  first.upstream.send(std::string(chunked_reply) + chunk("event"));
  EXPECT_THAT(first.client.read_until("event"), HasSubstr("200 OK"));
  EXPECT_EQ(proxy->status("POST /"), 423);
  first.upstream.send(chunk(""));
  first.client.read_until("0\r\n\r\n");
  first.client.send(request_text("POST /"));
  EXPECT_GT(std::stoll(read_head(first.upstream).header("Sluice-Fence").value()),
            std::stoll(first.request.header("Sluice-Fence").value()));
}

TEST_F(Permits, LogALeaseThatWasLost) {
  serve("lock: {lease: 1s, max_hold: 2s}");
  Work work = begin("POST /");
  proxy->advance_limits(3s);
  work.reply(200);
  EXPECT_THAT(proxy->log(), Contains(HasSubstr("lost a lock's lease")));
}

TEST_F(Permits, ForwardAQueueInOrderWithoutThoseWhoLeft) {
  serve("limits: [{count: 1, per: 1s, algorithm: leaky_bucket, max_wait: 10s}]");
  begin("GET /0").reply(200);
  std::vector<Socket> queued;
  for (const char* line : {"GET /1", "GET /left", "GET /3"}) {
    queued.push_back(send(line));
    proxy->elapse(0s);
  }
  queued[1].close();
  proxy->elapse(0s);
  EXPECT_FALSE(listener.pending());
  proxy->advance_limits(1s);
  EXPECT_EQ(take(std::move(queued[0])).request.target(), "/1");
  proxy->advance_limits(1s);
  EXPECT_FALSE(listener.pending(3 * a_while));
  proxy->advance_limits(1s);
  EXPECT_EQ(take(std::move(queued[2])).request.target(), "/3");
}

TEST_F(Permits, RefundALateSuccessToTheWindowThatItWasChargedIn) {
  serve(
      "failure: {status: 401}, limits: [{count: 2, per: 10s, algorithm: fixed_window, counts: "
      "failures}]");
  begin("POST /").reply(401);
  proxy->advance_limits(9s);
  Work success = begin("POST /");
  proxy->advance_limits(2s);
  begin("POST /").reply(401);
  success.reply(200);
  proxy->advance_limits(1s);
  begin("POST /").reply(401);
  EXPECT_EQ(proxy->status("POST /"), 429);
}

TEST_F(Permits, BanForAFailureWhoseClientHungUp) {
  serve("failure: {status: 401}, limits: [{count: 1, per: 1s, counts: failures, ban: 1h}]");
  begin("POST /").reply(200);
  Work guess = begin("POST /");
  guess.client.reset();
  proxy->elapse(1s);
  guess.upstream.send(reply_text(401, "", "Connection: close\r\n"));
  guess.upstream.read_to_end();
  EXPECT_EQ(proxy->fetch("POST /").header("Retry-After"), "3600");
}

TEST_F(Permits, BoundWorkWithoutAClientAndDrainIt) {
  serve("concurrency: {max: 1}, upstream: {timeout: 5s}");
  Work work = begin("GET /");
  work.upstream.send(chunked_reply);
  work.client.reset();
  proxy->server().drain();
  proxy->elapse(3s);
  work.upstream.send(chunk("more"));
  EXPECT_FALSE(wait_until([&] { return proxy->server().finished(); }, a_while));
  proxy->elapse(3s);
  EXPECT_TRUE(wait_until([&] { return proxy->server().finished(); }));
}

TEST_F(Permits, CapTheCallsInFlight) {
  serve("concurrency: {max: 1}");
  Work first = begin("GET /");
  EXPECT_EQ(proxy->status("GET /"), 503);
  first.reply(200);
  EXPECT_EQ(begin("GET /").reply(200).status(), 200);
}

TEST_F(Permits, ApplyListsAndRefuseAnAddressBeforeItsBody) {
  serve(
      "deny: [203.0.113.0/24], exempt: [198.51.100.1], allow: [198.51.100.0/24, 203.0.113.5], "
      "limits: [{key: param.a, count: 1}]");
  Socket denied = send("POST /", "X-Forwarded-For: 203.0.113.5\r\nContent-Length: 100\r\n");
  EXPECT_EQ(read_message(denied).status(), 403);
  EXPECT_EQ(proxy->status("GET /", "X-Forwarded-For: 192.0.2.1\r\n"), 403);
  for (const std::string last : {"1", "1", "2"})
    begin("GET /?a=1", "X-Forwarded-For: 198.51.100." + last + "\r\n").reply(200);
  EXPECT_EQ(proxy->status("GET /?a=1", "X-Forwarded-For: 198.51.100.2\r\n"), 429);
}

TEST_F(Permits, TellTheUpstreamOfADryRunAndAnApp) {
  serve("signature: {scheme: github, app: hub}, limits: [{name: 'é, b', count: 1, dry_run: true}]",
        "apps: {hub: {secrets: [0123456789abcdef0123456789abcdef]}}");
  const auto deliver = [&](std::string_view body) {
    const HttpRequest request{.method = "POST", .target = "/", .body = body};
    const SignedHeader header =
        Signer({.scheme = Scheme::github, .app = "hub"}, "0123456789abcdef0123456789abcdef")
            .sign({.http = &request})
            .at(0);
    return begin("POST /", header.name + ": " + header.value + "\r\n", body).request;
  };
  EXPECT_EQ(deliver("1").header("Sluice-Dry-Run"), std::nullopt);
  const HttpMessage second = deliver("2");
  EXPECT_EQ(second.header("Sluice-Dry-Run"), "p/%C3%A9%2C b");
  EXPECT_EQ(second.header("Sluice-App"), "hub");
}

TEST_F(Permits, StreamALargeUploadThatAPolicyOnlyPresumesToMatch) {
  const std::string multipart = "Content-Type: multipart/form-data; boundary=b\r\n";
  serve("match: GET /**, limits: [{key: param.q, count: 1}]", "max_body: 1KiB");
  EXPECT_EQ(begin("POST /?q=1", multipart, large).request.body, large);
  EXPECT_EQ(proxy->status("POST /?q=2", multipart, large), 429);

  serve("match: DELETE /f, limits: [{key: ip, count: 1}]", "max_body: 1KiB");
  const std::string upload =
      request_text("POST /f", form_header + std::string(chunked)) + chunk(large);
  Socket client = proxy->connect();
  client.send(upload + chunk(""));
  EXPECT_EQ(take(std::move(client)).request.body, large);
  Socket second = proxy->connect();
  EXPECT_EQ(round_trip(second, upload).status(), 429);

  serve("limits: [{key: param.q, count: 1, dry_run: true}]", "max_body: 1KiB");
  EXPECT_EQ(begin("POST /", form_header, large).request.body, large);
}

TEST_F(Permits, BoundTheBodiesThatAreHeldTogether) {
  serve("limits: [{key: param.q, count: 100}]", "max_body: 32KiB", {.max_held_bytes = 0});
  const std::string body(30000, 'x');
  const std::string request = request_text("POST /", form_header, body);
  std::vector<Socket> unfinished;
  for (int i = 0; i < 5; ++i)
    unfinished.emplace_back(proxy->connect()).send(request.substr(0, request.size() - 1));
  proxy->elapse(0s);
  EXPECT_EQ(proxy->status("POST /", form_header, body), 503);
  begin("POST /", form_header, "q=1").reply(200);
  unfinished.clear();
  proxy->elapse(0s);
  EXPECT_EQ(begin("POST /", form_header, body).request.body, body);
}

TEST_F(Permits, ForwardAPreflightToAProtectedPathWithoutItsQuery) {
  serve("match: /sms, limits: [{key: param.mobile, count: 1}]");
  const std::string asks = "Origin: https://a.example\r\nAccess-Control-Request-Method: POST\r\n";
  EXPECT_EQ(begin("OPTIONS /sms?mobile=1", asks).request.target(), "/sms");
  EXPECT_EQ(begin("OPTIONS /other?a=1", asks).request.target(), "/other?a=1");
}

}  // namespace
}  // namespace sluice::test
