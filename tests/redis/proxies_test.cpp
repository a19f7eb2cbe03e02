#include <algorithm>
#include <deque>

#include <sluice/signer.hpp>

#include "proxy/proxy_fixture.hpp"
#include "redis/servers.hpp"

namespace sluice::test {
namespace {

const std::string replaying = "idempotent: {key: header.Idempotency-Key, window: 1h, replay: true}";
const std::string secret = "0123456789abcdef0123456789abcdef";

std::string order(const std::string& user = "ann", std::string_view body = "a") {
  return request_text("POST /", "Idempotency-Key: k\r\nX-User: " + user + "\r\n", body);
}

class TwoProxies : public testing::Test {
 protected:
  void serve(const std::string& policy) {
    const std::string rules = "store: {redis: '" + redis.url() + "', timeout: 20s}\n" +
                              "trusted_proxies: [127.0.0.1]\nuser: {header: X-User}\n" +
                              "apps: {partner: {secrets: [" + secret +
                              "]}}\npolicies: {p: {match: /**, " + policy + "}}";
    for (int i = 0; i < 2; ++i) proxies.emplace_back(loopback_url(listener.port()), rules);
  }
  Socket send(std::size_t node, const std::string& request) {
    Socket client = proxies[node % 2].connect();
    client.send(request);
    return client;
  }
  HttpMessage fetch(std::size_t node, const std::string& request) {
    Socket client = send(node, request);
    return read_message(client);
  }
  Socket take() {
    Socket upstream = listener.accept().value();
    (void)read_message(upstream);
    return upstream;
  }
  static void reply(const Socket& upstream, std::string_view body) {
    upstream.send(reply_text(201, body, "Location: /1\r\nConnection: close\r\n"));
  }
  /// The statuses of twenty copies at once, of which the upstream holds one until the rest are
  /// answered.
  std::vector<int> race(const std::string& request) {
    std::vector<Socket> clients;
    clients.reserve(20);
    for (std::size_t i = 0; i < 20; ++i) clients.push_back(send(i, request));
    const Socket upstream = take();
    EXPECT_TRUE(wait_until([&] {
      return std::ranges::count_if(clients,
                                   [](const Socket& client) { return client.readable(); }) == 19;
    }));
    reply(upstream, "first");
    std::vector<int> statuses;
    statuses.reserve(clients.size());
    for (Socket& client : clients) statuses.push_back(read_message(client).status());
    EXPECT_FALSE(listener.pending());
    return statuses;
  }

  RedisServer redis;
  Listener listener;
  std::deque<Proxy> proxies;
};

TEST_F(TwoProxies, RunRacingDuplicatesOnce) {
  serve(replaying);
  const std::vector<int> statuses = race(order());
  EXPECT_EQ(std::ranges::count(statuses, 201), 1);
  EXPECT_EQ(std::ranges::count(statuses, 409), 19);
  EXPECT_EQ(fetch(0, order()).body, "first");
  EXPECT_EQ(fetch(1, order()).body, "first");
  EXPECT_EQ(fetch(1, order("ann", "b")).status(), 422);
  Socket other = send(1, order("bob"));
  reply(take(), "second");
  EXPECT_EQ(read_message(other).body, "second");
}

TEST_F(TwoProxies, KeepAClaimThroughWorkThatOutlastsItsWindow) {
  serve("idempotent: {key: request, window: 20ms}");
  Socket client = send(0, order());
  const Socket upstream = take();
  EXPECT_FALSE(client.readable(a_while));
  EXPECT_EQ(fetch(1, order()).status(), 409);
}

TEST_F(TwoProxies, StoreTheOutcomeBeforeTheClientHasTheReply) {
  serve(replaying);
  Socket client = send(0, order());
  const Socket upstream = take();
  redis.ask({"CLIENT", "PAUSE", "20000", "WRITE"});
  reply(upstream, "made");
  EXPECT_FALSE(client.readable(a_while));
  redis.ask({"CLIENT", "UNPAUSE"});
  EXPECT_EQ(read_message(client).status(), 201);
  EXPECT_EQ(fetch(1, order()).body, "made");
}

TEST_F(TwoProxies, FinishTheWorkOfAClientThatHungUp) {
  serve(replaying);
  Socket client = send(0, order());
  const Socket upstream = take();
  client.close();
  proxies[0].elapse(2s);
  proxies[0].server().drain();
  reply(upstream, "made");
  ASSERT_TRUE(wait_until([&] { return proxies[0].server().finished(); }));
  const HttpMessage retried = fetch(1, order());
  EXPECT_EQ(retried.status(), 201);
  EXPECT_EQ(retried.header("Location"), "/1");
  EXPECT_FALSE(listener.pending());
}

TEST_F(TwoProxies, PassOneOfRacingNoncesAndSpendNoneOnABadSignature) {
  serve("signature: {scheme: sha256_params}");
  const HttpRequest request{.method = "GET", .target = "/?a=1"};
  const Signer signer({.scheme = Scheme::sha256_params, .app = "partner"}, secret);
  constexpr Duration date = 1'800'000'000s;
  for (Proxy& proxy : proxies) proxy.advance_limits(date);
  std::string headers;
  for (const SignedHeader& header : signer.sign({.http = &request}, {.time = date}))
    headers += header.name + ": " + header.value + "\r\n";
  EXPECT_EQ(fetch(0, request_text("GET /?a=2", headers)).status(), 401);
  const std::vector<int> statuses = race(request_text("GET /?a=1", headers));
  EXPECT_EQ(std::ranges::count(statuses, 201), 1);
  EXPECT_EQ(std::ranges::count(statuses, 401), 19);
}

}  // namespace
}  // namespace sluice::test
