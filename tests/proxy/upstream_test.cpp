#include <future>
#include <list>

#include "proxy/proxy_fixture.hpp"

namespace sluice::test {
namespace {

/// A client, and a connection to the upstream that has served it once and is now in the pool.
class Pooled : public Wire {
 protected:
  Pooled() : upstream(forward(request_text("GET /first"))) {
    upstream.send(reply_text(200));
    EXPECT_EQ(read_message(client).status(), 200);
  }
  /// Sends a request, which the upstream reads and answers by closing.
  void lose(std::string_view request) {
    client.send(request);
    EXPECT_EQ(read_head(upstream).target(), "/lost");
    upstream.close();
  }

  Socket upstream;
};

TEST_F(Pooled, IsDroppedWhenTheUpstreamClosesIt) {
  upstream.half_close();
  EXPECT_EQ(upstream.read_to_end(), "");
  forward(request_text("POST /")).send(reply_text(201));
  EXPECT_EQ(read_message(client).status(), 201);
  EXPECT_THAT(proxy.log(), IsEmpty());
}

TEST_F(Pooled, IsDroppedWhenTheUpstreamSpeaksUnasked) {
  upstream.send(reply_text(408));
  EXPECT_EQ(upstream.read_to_end(), "");
  forward(request_text("GET /")).send(reply_text(200));
  EXPECT_EQ(read_message(client).status(), 200);
}

TEST_F(Pooled, IsDroppedWhenMoreFollowsAReply) {
  client.send(request_text("GET /"));
  EXPECT_EQ(read_head(upstream).target(), "/");
  upstream.send(reply_text(200, "mine") + reply_text(200, "nobody's"));
  EXPECT_EQ(read_message(client).body, "mine");
  EXPECT_EQ(upstream.read_to_end(), "");
}

TEST_F(Pooled, IsClosedAfterHalfAMinute) {
  proxy.elapse(29s);
  EXPECT_FALSE(upstream.readable());
  proxy.elapse(1s);
  EXPECT_EQ(upstream.read_to_end(), "");
}

TEST_F(Pooled, OfARemovedUpstreamFinishesItsCallAndIsClosed) {
  client.send(request_text("GET /slow"));
  EXPECT_EQ(read_head(upstream).target(), "/slow");
  const Listener other;
  proxy.reload(loopback_url(other.port()), "");
  proxy.elapse(1s);
  upstream.send(reply_text(200));
  EXPECT_EQ(read_message(client).status(), 200);
  EXPECT_EQ(upstream.read_to_end(), "");
}

TEST_F(Pooled, CarriesAPostOnlyWhileFresh) {
  proxy.elapse(1s);
  client.send(request_text("GET /repeatable"));
  EXPECT_EQ(read_head(upstream).target(), "/repeatable");
  upstream.send(reply_text(200));
  proxy.elapse(1s);
  forward(request_text("POST /unrepeatable"));
  EXPECT_EQ(forwarded.target(), "/unrepeatable");
}

TEST_F(Pooled, FailingUnderAnIdempotentRequestHasItResentOnce) {
  lose(request_text("PUT /lost", "", "data"));
  EXPECT_EQ(
      [&] {
        Socket fresh = accept();
        return read_message(fresh).body;
      }(),
      "data");
  EXPECT_EQ(read_message(client).status(), 502);
  EXPECT_FALSE(listener.pending());
}

TEST_F(Pooled, FailingUnderAGetIsInvisible) {
  lose(request_text("GET /lost"));
  forward("").send(reply_text(200, "again"));
  EXPECT_EQ(read_message(client).body, "again");
}

TEST_F(Pooled, FailingUnderAGetThatNamesPostNeverHasItResent) {
  lose(request_text("GET /lost", "X-HTTP-Method-Override: POST\r\n"));
  EXPECT_EQ(read_message(client).status(), 502);
  EXPECT_FALSE(listener.pending());
}

TEST_F(Pooled, FailingUnderAPostNeverHasItResent) {
  lose(request_text("POST /lost", "", "data"));
  EXPECT_EQ(read_message(client).status(), 502);
  EXPECT_FALSE(listener.pending());
}

TEST_F(Pooled, FailingUnderAStreamedBodyNeverHasItResent) {
  lose(request_text("PUT /lost", chunked) + chunk("part"));
  EXPECT_EQ(read_message(client).status(), 502);
  EXPECT_FALSE(listener.pending());
}

TEST_F(Wire, KeepsAtMost256IdleConnections) {
  std::list<Socket> clients;
  std::list<Socket> upstreams;
  for (int i = 0; i < 260; ++i) {
    clients.emplace_back(proxy.port()).send(request_text("GET /"));
    ASSERT_EQ(read_head(upstreams.emplace_back(accept())).target(), "/");
  }
  for (const Socket& upstream : upstreams) upstream.send(reply_text(200));
  for (Socket& waiting : clients) ASSERT_EQ(read_message(waiting).status(), 200);
  EXPECT_EQ(std::ranges::count_if(upstreams, [](const Socket& kept) { return !kept.readable(); }),
            256);
}

TEST_F(Wire, AnswersAnUnreadableReplyWith502) {
  for (const std::string& reply :
       {std::string("SSH-2.0-server\r\n\r\n"), std::string("HTTP/1.1 200 OK\r\nContent-"),
        reply_text(200, "", "A: b\r\n c\r\n"), reply_text(200, "", "Content-Length: 1\r\n"),
        reply_text(200, "", chunked), reply_text(200, "", "A: " + std::string(70000, 'x') + "\r\n"),
        std::string("HTTP/1.1 200 OK\r\nTransfer-Encoding: gzip\r\n\r\n")}) {
    forward(request_text("GET /")).send(reply);
    EXPECT_EQ(read_message(client).status(), 502) << reply.substr(0, 80);
  }
}

TEST_F(Wire, AnswersASilentUpstreamWith504) {
  Socket upstream = forward(request_text("GET /"));
  proxy.elapse(60s);
  EXPECT_FALSE(client.readable());
  proxy.elapse(1ms);
  EXPECT_EQ(read_message(client).status(), 504);
  EXPECT_EQ(upstream.read_to_end(), "");
  EXPECT_FALSE(listener.pending());
}

TEST_F(Wire, CutsAReplyThatStalls) {
  const Socket upstream = forward(request_text("GET /"));
  upstream.send(std::string(chunked_reply) + chunk("abc"));
  proxy.elapse(61s);
  const HttpMessage reply = read_message(client);
  EXPECT_EQ(reply.body, "abc");
  EXPECT_FALSE(reply.complete);
}

TEST(Upstreams, OfAPolicyHaveTheirOwnAddressAndTimeout) {
  const TestUpstream usual;
  const Listener slow;
  Proxy proxy(usual.url(), "policies: {slow: {match: /slow, upstream: {timeout: 2s, url: '" +
                               loopback_url(slow.port()) + "'}}}");
  EXPECT_EQ(proxy.status("GET /"), 200);
  Socket client = proxy.connect();
  client.send(request_text("GET /slow"));
  ASSERT_TRUE(slow.pending(patience));
  proxy.elapse(3s);
  EXPECT_EQ(read_message(client).status(), 504);
}

TEST(Upstreams, ThatAreDownGive502AndFewLogLines) {
  const int port = free_port();
  Proxy proxy(loopback_url(port));
  Socket client = proxy.connect();
  for (int i = 0; i < 50; ++i) {
    const HttpMessage reply = round_trip(client, request_text("POST /", "", "data"));
    ASSERT_EQ(reply.status(), 502);
    ASSERT_THAT(reply.body, testing::Not(HasSubstr("127.0.0.1")));
  }
  const std::string line =
      "upstream 127.0.0.1:" + std::to_string(port) + ": cannot connect: Connection refused";
  EXPECT_THAT(proxy.log(), ElementsAre(line));
  proxy.elapse(10s);
  EXPECT_THAT(proxy.log(), ElementsAre(line, line + " (the last of 49 failures)"));
}

TEST(Upstreams, AreReachedByIpv6AndByName) {
  const TestUpstream ipv6({}, "::1");
  EXPECT_EQ(Proxy(ipv6.url()).status("GET /"), 200);
  const TestUpstream named;
  EXPECT_EQ(Proxy("http://localhost:" + std::to_string(named.port())).status("GET /"), 200);
}

/// A resolver whose answers the test sets: loopback ports, or none for a failure.
class Names {
 public:
  void set(std::vector<int> ports) {
    const std::scoped_lock lock(state_->mutex);
    state_->ports = std::move(ports);
  }
  [[nodiscard]] int lookups() const { return state_->lookups; }
  [[nodiscard]] server::ServerOptions options() const {
    return {.resolver = [state = state_](const HostPort& /*name*/) {
      const std::scoped_lock lock(state->mutex);
      if (state->ports.empty()) throw std::runtime_error("no such name");
      std::vector<server::Endpoint> found;
      found.reserve(state->ports.size());
      for (const int port : state->ports) found.push_back(server::resolve({"127.0.0.1", port})[0]);
      ++state->lookups;
      return found;
    }};
  }

 private:
  struct State {
    std::mutex mutex;
    std::vector<int> ports;
    std::atomic<int> lookups = 0;
  };
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

TEST(Names, HaveEveryAddressTriedEvenForAPost) {
  const TestUpstream upstream;
  Names names;
  names.set({free_port(), free_port(), upstream.port()});
  const Proxy proxy("http://app.test", "", names.options());
  EXPECT_EQ(proxy.status("POST /", "", "data"), 200);
  EXPECT_EQ(upstream.requests().at(0).body, "data");
}

TEST(Names, GiveASilentAddressOnlyItsShareOfTheTimeout) {
  const Listener full("127.0.0.1", 0, 0);
  const Socket queued(full.port());
  const TestUpstream upstream;
  Names names;
  names.set({full.port(), upstream.port()});
  Proxy proxy("http://app.test", "", names.options());
  Socket client = proxy.connect();
  client.send(request_text("POST /"));
  ASSERT_TRUE(wait_until([&] { return names.lookups() > 0; }));
  proxy.elapse(29s);
  EXPECT_EQ(upstream.connections(), 0);
  proxy.elapse(31s);
  EXPECT_EQ(read_message(client).status(), 200);
}

TEST(Names, AreFollowedAsTheyAppearMoveAndVanish) {
  const TestUpstream first([](const HttpMessage&) { return reply_text(200, "first"); });
  const TestUpstream second([](const HttpMessage&) { return reply_text(200, "second"); });
  Names names;
  Proxy proxy("http://app.test", "", names.options());
  const auto comes_from = [&](std::string_view name) {
    return wait_until([&] { return proxy.fetch("GET /").body == name; });
  };
  EXPECT_EQ(proxy.status("GET /"), 502);
  EXPECT_THAT(proxy.log(), ElementsAre(HasSubstr("no such name")));
  names.set({first.port()});
  proxy.elapse(1s);
  EXPECT_TRUE(comes_from("first"));
  names.set({second.port()});
  proxy.elapse(10s);
  EXPECT_TRUE(comes_from("second"));
  names.set({});
  proxy.elapse(40s);
  EXPECT_EQ(proxy.fetch("GET /").body, "second");
}

TEST(Names, ThatAreSlowHoldUpNeitherOtherRequestsNorAStop) {
  const TestUpstream upstream;
  std::promise<void> release;
  const auto blocked = [released = release.get_future().share()](const HostPort& /*name*/) {
    released.wait();
    return server::resolve({"127.0.0.1", 1});
  };
  Proxy proxy(upstream.url(), "policies: {p: {match: /named, upstream: 'http://app.test'}}",
              {.resolver = blocked});
  Socket client = proxy.connect();
  client.send(request_text("GET /named"));
  EXPECT_EQ(proxy.status("GET /"), 200);
  proxy.elapse(61s);
  EXPECT_EQ(read_message(client).status(), 504);
  proxy.destroy_server();
  release.set_value();
}

}  // namespace
}  // namespace sluice::test
