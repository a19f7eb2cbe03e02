#include <latch>
#include <list>

#include "proxy/proxy_fixture.hpp"

namespace sluice::test {
namespace {

TEST_F(Wire, ClosesAConnectionThatNeverSpeaks) {
  proxy.elapse(9s);
  EXPECT_FALSE(client.readable());
  proxy.elapse(2s);
  EXPECT_EQ(client.read_to_end(), "");
}

TEST_F(Wire, ClosesAConnectionLeftIdle) {
  forward(request_text("GET /")).send(reply_text(200));
  EXPECT_EQ(read_message(client).status(), 200);
  proxy.elapse(74s);
  EXPECT_FALSE(client.readable());
  proxy.elapse(2s);
  EXPECT_EQ(client.read_to_end(), "");
}

TEST_F(Wire, TimesOutATricklingHead) {
  for (const char* piece : {"GET / HTTP/1.1\r\n", "A: 1\r\n", "B: 2\r\n"}) {
    EXPECT_FALSE(client.readable());
    client.send(piece);
    proxy.elapse(4s);
  }
  EXPECT_EQ(read_message(client).status(), 408);
  EXPECT_FALSE(listener.pending());
}

TEST_F(Wire, TimesOutATricklingBodyButNotASlowOne) {
  Socket upstream = forward(request_text("PUT /", "Content-Length: 9999\r\n"));
  for (const std::size_t size : {1024, 1024, 1024, 1}) {
    EXPECT_FALSE(client.readable());
    client.send(std::string(size, 'x'));
    proxy.elapse(29s);
  }
  EXPECT_EQ(read_message(client).status(), 408);
  EXPECT_EQ(upstream.read_to_end().size(), 3073);
}

TEST(Timeouts, ComeFromTheRulesAndCoverAKeyedBody) {
  const TestUpstream upstream;
  Proxy proxy(upstream.url(), std::string(sms_rules) + "timeouts: {body: 2s}");
  Socket client = proxy.connect();
  client.send(request_text("POST /sms", "Content-Length: 9\r\n"));
  proxy.elapse(3s);
  EXPECT_EQ(read_message(client).status(), 408);
}

TEST_F(Wire, StopsLingeringOnAClientThatNeverCloses) {
  EXPECT_EQ(round_trip(client, "bad\r\n").status(), 400);
  proxy.elapse(3s);
  EXPECT_TRUE(wait_until([&] { return !client.send("more"); }));
}

TEST_F(Wire, DrainsByFinishingRequestsAndClosingTheRest) {
  Socket upstream = forward(request_text("GET /first"));
  upstream.send(reply_text(200));
  EXPECT_EQ(read_message(client).status(), 200);
  Socket busy = proxy.connect();
  busy.send(request_text("GET /slow"));
  EXPECT_EQ(read_head(upstream).target(), "/slow");
  Socket fresh = proxy.connect();

  proxy.server().drain();
  EXPECT_EQ(client.read_to_end(), "");
  EXPECT_FALSE(is_listening(proxy.port()));
  fresh.send(request_text("GET /just-in-time"));
  accept().send(reply_text(201));
  EXPECT_EQ(read_message(fresh).status(), 201);
  fresh.close();
  EXPECT_FALSE(proxy.server().finished());

  upstream.send(reply_text(200, "done"));
  const HttpMessage reply = read_message(busy);
  EXPECT_EQ(reply.body, "done");
  EXPECT_EQ(reply.header("Connection"), "close");
  busy.close();
  EXPECT_TRUE(wait_until([&] { return proxy.server().finished(); }));
}

TEST_F(Wire, CutsWhatOutlastsTheDrainVisibly) {
  const Socket upstream = forward("GET /events HTTP/1.0\r\n\r\n");
  upstream.send(chunked_reply);
  proxy.server().drain();
  proxy.elapse(29s);
  EXPECT_FALSE(proxy.server().finished());
  proxy.elapse(2s);
  EXPECT_FALSE(read_message(client).complete);
  EXPECT_THAT(proxy.log(), ElementsAre(HasSubstr("drain timed out")));
}

TEST(Listening, OnAPortInUseFails) {
  const TestUpstream upstream;
  const Proxy first(upstream.url(), "", {.threads = 2});
  EXPECT_THROW(Proxy(upstream.url(), "listen: 127.0.0.1:" + std::to_string(first.port())),
               server::ListenError);
}

TEST(Listening, DealsConnectionsEvenly) {
  // Each thread has a pool of its own, so the upstream's connections count the threads in use.
  const TestUpstream upstream;
  const Proxy proxy(upstream.url(), "", {.threads = 4});
  for (std::size_t client = 1; client <= 8; ++client) {
    ASSERT_EQ(proxy.status("GET /"), 200);
    EXPECT_EQ(upstream.connections(), std::min<std::size_t>(client, 4));
  }
}

/// A proxy whose answers come from another thread, since each waits for a lookup of the user.
class LateAnswers : public testing::Test {
 protected:
  ~LateAnswers() override { open_gate(); }
  void open_gate() {
    if (!gate.try_wait()) gate.count_down();
  }
  Socket ask(const std::string& session) {
    Socket client = proxy.connect();
    client.send(request_text("GET /", "Authorization: " + session + "\r\n"));
    return client;
  }
  void await_lookup() {
    ASSERT_TRUE(wait_until([&] { return !sessions.requests().empty(); }));
  }

  std::latch gate{1};
  TestUpstream sessions{[this](const HttpMessage& request) {
    gate.wait();
    return reply_text(200, R"({"id":")" + request.header("Authorization")->substr(0, 3) + "\"}",
                      json);
  }};
  TestUpstream upstream;
  Proxy proxy{upstream.url(),
              "trusted_proxies: []\nuser: {lookup: {json: id, timeout: 30s, url: '" +
                  sessions.url() + "/me'}}\n" +
                  "policies: {p: {match: GET /, limits: [{key: user, count: 5}]}}",
              {.threads = 2}};
};

TEST_F(LateAnswers, ReachTheirRequestsWithoutHoldingUpOthers) {
  std::list<Socket> clients;
  for (int i = 0; i < 40; ++i) clients.push_back(ask("ann" + std::to_string(i % 8)));
  await_lookup();
  EXPECT_EQ(proxy.status("GET /free"), 200);
  open_gate();
  std::map<int, int> statuses;
  for (Socket& client : clients) ++statuses[read_message(client).status()];
  EXPECT_EQ(statuses, (std::map<int, int>{{200, 5}, {429, 35}}));
}

TEST_F(LateAnswers, ForAClientThatLeftForwardNothing) {
  Socket client = ask("ann");
  await_lookup();
  client.reset();
  proxy.elapse(0s);
  open_gate();
  Socket next = ask("ann");
  EXPECT_EQ(read_message(next).status(), 200);
  EXPECT_EQ(upstream.requests().size(), 1);
}

TEST_F(LateAnswers, MayComeAfterTheServerIsGone) {
  Socket client = ask("ann");
  await_lookup();
  proxy.destroy_server();
  EXPECT_EQ(client.read_to_end(), "");
  open_gate();
  EXPECT_TRUE(wait_until([&] { return sessions.open_connections() == 0; }));
  EXPECT_EQ(upstream.connections(), 0);
}

}  // namespace
}  // namespace sluice::test
