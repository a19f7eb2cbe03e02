#include <future>

#include <sluice/error.hpp>

#include "proxy/proxy_fixture.hpp"

namespace sluice::test {
namespace {

/// Echoes a body, but turns `/private` away unread, and leaves `/later` to the test.
class EchoService final : public server::Service {
 public:
  std::optional<HttpReply> screen(const HttpRequest& head) override {
    return head.target == "/private" ? std::optional(HttpReply{.status = 401}) : std::nullopt;
  }
  [[nodiscard]] std::size_t max_body() const override { return 10; }
  void handle(const HttpRequest& request, Respond respond) override {
    if (request.target == "/later") return later.set_value(std::move(respond));
    respond({.status = 200, .body = std::string(request.body)});
  }
  void reload(const Rules& rules) override { token = rules.admin->token; }

  std::promise<Respond> later;
  std::string token;
};

class AService : public testing::Test {
 protected:
  static std::string admin(const std::string& listen, const std::string& token) {
    return "admin: { listen: '" + listen + "', token: " + token + " }";
  }

  std::shared_ptr<EchoService> service = std::make_shared<EchoService>();
  TestUpstream upstream;
  Proxy proxy{upstream.url(),
              admin("127.0.0.1:0", "0123456789abcdef"),
              {.services = {{server::Port::admin, service}}}};
  Socket client{proxy.server().address(server::Port::admin).port};
};

TEST_F(AService, AnswersPipelinedRequestsInOrderThoughOneIsLate) {
  client.send(request_text("GET /later") + request_text("GET /private", "", "x") +
              request_text("POST /", chunked) + chunk("ab") + chunk("c") + chunk(""));
  service->later.get_future().get()({.status = 200, .body = "late"});
  EXPECT_EQ(read_message(client).body, "late");
  EXPECT_EQ(read_message(client).status(), 401);
  EXPECT_EQ(read_message(client).body, "abc");
  EXPECT_THAT(upstream.requests(), IsEmpty());
  EXPECT_EQ(proxy.fetch("GET /private").body, "ok");
}

TEST_F(AService, InvitesOnlyABodyThatItWillRead) {
  const std::string expect = "Expect: 100-continue\r\nContent-Length: ";
  EXPECT_EQ(round_trip(client, request_text("POST /", expect + "10\r\n")).status(), 100);
  EXPECT_EQ(round_trip(client, "0123456789").body, "0123456789");
  EXPECT_EQ(round_trip(client, request_text("POST /", expect + "11\r\n")).status(), 413);
  EXPECT_EQ(client.read_to_end(), "");
}

TEST_F(AService, GivesUpOnABodyThatDoesNotCome) {
  client.send(request_text("POST /", "Content-Length: 5\r\n"));
  proxy.elapse(31s);
  EXPECT_EQ(read_message(client).status(), 408);
}

TEST_F(AService, MayAnswerDuringADrainOrAfterTheServerHasGone) {
  client.send(request_text("GET /later"));
  const server::Service::Respond respond = service->later.get_future().get();
  proxy.server().drain();
  proxy.elapse(2s);
  EXPECT_FALSE(proxy.server().finished());
  proxy.destroy_server();
  respond({.status = 200});
  EXPECT_EQ(client.read_to_end(), "");
}

TEST_F(AService, HearsOfAReloadThatKeepsItsListener) {
  proxy.reload(upstream.url(), admin("127.0.0.1:0", "fedcba9876543210"));
  EXPECT_EQ(service->token, "fedcba9876543210");
  EXPECT_THROW(proxy.reload(upstream.url(), admin("127.0.0.2:0", "0123456789abcdef")), ConfigError);
  EXPECT_THROW(proxy.reload(upstream.url(), ""), ConfigError);
  EXPECT_EQ(service->token, "fedcba9876543210");
}

TEST(AReload, KeepsAnOpenBreakerAndTheLastGoodReplyUnlessTheyChange) {
  std::atomic<int> status = 200;
  const TestUpstream upstream([&](const HttpMessage&) { return reply_text(status, "good"); });
  const auto rules = [](const std::string& open_for) {
    return "policies: { item: { match: /item, fallback: { last_good: 5m }, upstream: { breaker: "
           "{ failure_count: 1, open_for: " +
           open_for + " } } } }";
  };
  Proxy proxy(upstream.url(), rules("1m"));
  EXPECT_EQ(proxy.status("GET /item"), 200);
  status = 500;
  EXPECT_EQ(proxy.status("GET /item"), 200);

  proxy.reload(upstream.url(), rules("1m"));
  EXPECT_EQ(proxy.fetch("GET /item").header("Sluice-Fallback"), "last_good");
  EXPECT_EQ(upstream.requests().size(), 2);
  proxy.reload(upstream.url(), rules("2m"));
  EXPECT_EQ(proxy.fetch("GET /item").header("Sluice-Fallback"), "last_good");
  EXPECT_EQ(upstream.requests().size(), 3);
}

TEST(AReload, ReachesAnOpenConnectionWithItsUpstreamHeadersAndTimeouts) {
  const TestUpstream first;
  const TestUpstream second;
  Proxy proxy(first.url());
  Socket client = proxy.connect();
  const std::string request = request_text("GET /", "X-Real-IP: 203.0.113.5\r\n");
  round_trip(client, request);
  proxy.reload(second.url(), "trusted_proxies: []\ntimeouts: { idle: 1s }");
  round_trip(client, request);
  EXPECT_EQ(first.requests().at(0).header("X-Real-IP"), "203.0.113.5");
  EXPECT_EQ(second.requests().at(0).header("X-Real-IP"), "127.0.0.1");
  proxy.elapse(2s);
  EXPECT_EQ(client.read_to_end(), "");
}

}  // namespace
}  // namespace sluice::test
