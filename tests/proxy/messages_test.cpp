#include <random>

#include "http/body_decoder.hpp"
#include "proxy/proxy_fixture.hpp"

namespace sluice::test {
namespace {

std::string echo(const HttpMessage& request) {
  return reply_text(200, request.target() + request.body);
}

TEST(Messages, KeepsBothConnectionsAlive) {
  const TestUpstream upstream(echo);
  const Proxy proxy(upstream.url());
  Socket client = proxy.connect();
  EXPECT_EQ(round_trip(client, request_text("GET /a?b=%20")).body, "/a?b=%20");
  EXPECT_EQ(round_trip(client, request_text("POST /b", "", "data")).body, "/bdata");
  EXPECT_EQ(proxy.fetch("PURGE /c").body, "/c");
  EXPECT_EQ(upstream.connections(), 1);
}

TEST(Messages, AnswersAPipelineInOrderWithRefusalsInPlace) {
  const TestUpstream upstream(echo);
  const Proxy proxy(upstream.url(), sms_rules);
  Socket client = proxy.connect();
  const std::string sms = request_text("POST /sms", json, R"({"mobile":1})");
  std::string pipeline = sms + "\r\n" + sms;
  for (int i = 0; i < 100; ++i) pipeline += request_text("GET /" + std::to_string(i));
  client.send(pipeline);
  EXPECT_EQ(read_message(client).status(), 200);
  EXPECT_EQ(read_message(client).status(), 429);
  for (int i = 0; i < 100; ++i) ASSERT_EQ(read_message(client).body, "/" + std::to_string(i));
}

TEST(Messages, ReadsARequestThatArrivesAByteAtATime) {
  const TestUpstream upstream(echo);
  const Proxy proxy(upstream.url());
  Socket client = proxy.connect();
  for (const char byte : "\r\n" + request_text("POST /", chunked) + chunk("abc") + chunk("")) {
    client.send({&byte, 1});
    std::this_thread::sleep_for(1ms);
  }
  EXPECT_EQ(read_message(client).body, "/abc");
}

TEST(Messages, ClosesWhenTheClientAsks) {
  const TestUpstream upstream;
  const Proxy proxy(upstream.url());
  Socket client = proxy.connect();
  const HttpMessage reply = round_trip(client, request_text("GET /", "Connection: close\r\n"));
  EXPECT_EQ(reply.header("Connection"), "close");
  EXPECT_EQ(client.read_to_end(), "");
  EXPECT_EQ(upstream.requests().at(0).header("Connection"), std::nullopt);
}

TEST(Messages, ReducesAWholeUrlToItsPathAndHost) {
  const TestUpstream upstream(echo);
  const Proxy proxy(upstream.url(), sms_rules);
  EXPECT_EQ(proxy.fetch("GET http://other.test:81?q").body, "/?q");
  EXPECT_EQ(upstream.requests().at(0).header("Host"), "other.test:81");
  EXPECT_EQ(proxy.status("POST /sms?mobile=1"), 200);
  EXPECT_EQ(proxy.status("POST HTTP://other.test/sms?mobile=1"), 429);
  EXPECT_EQ(proxy.fetch("OPTIONS *").body, "*");
  EXPECT_EQ(proxy.fetch("OPTIONS http://other.test").body, "*");
}

TEST(Messages, PassesAKeyedBodyByteForByte) {
  const TestUpstream upstream;
  const Proxy proxy(upstream.url(), sms_rules);
  const std::string body = "{ \"mobile\" :\t\" \\u0031é \",\r\n\"n\": 1.50 }\n";
  Socket client = proxy.connect();
  client.send(request_text("POST /sms", std::string(json) + std::string(chunked)));
  client.send(chunk(body.substr(0, 9)));
  EXPECT_FALSE(client.readable(a_while));
  EXPECT_EQ(upstream.connections(), 0);
  EXPECT_EQ(round_trip(client, chunk(body.substr(9)) + chunk("")).status(), 200);
  EXPECT_EQ(upstream.requests().at(0).body, body);
  EXPECT_EQ(upstream.requests().at(0).header("Content-Length"), std::to_string(body.size()));
}

TEST(Messages, AsksForAKeyedBodyUnlessItIsTooLarge) {
  const TestUpstream upstream;
  const Proxy proxy(upstream.url(), sms_rules);
  const std::string expect = std::string(json) + "Expect: 100-continue\r\nContent-Length: ";
  Socket client = proxy.connect();
  EXPECT_EQ(round_trip(client, request_text("POST /sms", expect + "12\r\n")).status(), 100);
  EXPECT_EQ(round_trip(client, R"({"mobile":1})").status(), 200);
  EXPECT_EQ(upstream.requests().at(0).header("Expect"), std::nullopt);
  EXPECT_EQ(round_trip(client, request_text("POST /sms", expect + "1025\r\n")).status(), 413);
}

TEST(Messages, AsksOnlyAnAdmittedClientForAStreamedBody) {
  const TestUpstream upstream(echo);
  const Proxy proxy(upstream.url(),
                    "policies: {up: {match: /up, limits: [{key: global, count: 1}]}}");
  const std::string head = request_text("PUT /up", "Expect: 100-Continue\r\nContent-Length: 2\r\n");
  Socket client = proxy.connect();
  EXPECT_EQ(round_trip(client, head).status(), 100);
  EXPECT_EQ(round_trip(client, "hi").body, "/uphi");
  const HttpMessage refusal = round_trip(client, head);
  EXPECT_EQ(refusal.status(), 429);
  EXPECT_EQ(refusal.header("Connection"), "close");
}

TEST(Messages, KeepsTheConnectionAfterRefusingASmallUnreadBodyOrAHead) {
  const TestUpstream upstream(echo);
  const Proxy proxy(upstream.url(),
                    "policies: {up: {match: /up, limits: [{key: global, count: 1}]}}");
  const std::string body = request_text("GET /hidden");
  const std::string length = "Content-Length: " + std::to_string(body.size()) + "\r\n";
  Socket client = proxy.connect();
  EXPECT_EQ(round_trip(client, request_text("PUT /up")).status(), 200);
  EXPECT_EQ(round_trip(client, request_text("HEAD /up")).status(), 429);
  EXPECT_EQ(round_trip(client, request_text("PUT /up", length)).status(), 429);
  EXPECT_EQ(round_trip(client, body + request_text("GET /next")).body, "/next");
}

TEST_F(Wire, ReframesAChunkedRequestWithoutExtensionsOrTrailers) {
  Socket upstream = forward(request_text("POST /", chunked) + "003 ;a=\"b\"\r\nabc\r\n");
  EXPECT_EQ(forwarded.header("Transfer-Encoding"), "chunked");
  EXPECT_EQ(upstream.read(8), chunk("abc"));
  client.send("2\r\nde\r\n0\r\nX-User: root\r\n\r\n");
  EXPECT_EQ(upstream.read_until("\r\n\r\n"), chunk("de") + chunk(""));
}

TEST_F(Wire, PassesAChunkedReplyWithItsTrailers) {
  const Socket upstream = forward(request_text("GET /"));
  upstream.send(std::string(chunked_reply) + "2;x\r\nab\r\n1\r\nc\r\n0\r\nSum: 6\r\n\r\n");
  const HttpMessage reply = read_message(client);
  EXPECT_TRUE(reply.complete);
  EXPECT_EQ(reply.body, "abc");
  EXPECT_EQ(reply.trailers, "Sum: 6\r\n");
}

TEST_F(Wire, ChunksACloseDelimitedReplyAndKeepsTheClient) {
  forward(request_text("GET /")).send("HTTP/1.0 200\r\n\r\nold");
  const HttpMessage reply = read_message(client);
  EXPECT_EQ(reply.start_line(), "HTTP/1.1 200 ");
  EXPECT_EQ(reply.body, "old");
  EXPECT_TRUE(reply.complete);
  forward(request_text("GET /again")).send(reply_text(201));
  EXPECT_EQ(read_message(client).status(), 201);
}

TEST_F(Wire, GivesAnOldClientNoChunksOrInterimReplies) {
  const Socket upstream = forward("GET / HTTP/1.0\r\nConnection: keep-alive\r\n\r\n");
  EXPECT_EQ(forwarded.start_line(), "GET / HTTP/1.1");
  EXPECT_EQ(forwarded.header("Host"), "127.0.0.1:" + std::to_string(listener.port()));
  upstream.send("HTTP/1.1 103 Early Hints\r\n\r\n");
  upstream.send(std::string(chunked_reply) + chunk("abc") + chunk(""));
  EXPECT_EQ(client.read_to_end(), "HTTP/1.1 200 OK\r\nDate: now\r\nConnection: close\r\n\r\nabc");
  EXPECT_FALSE(client.was_reset());
}

TEST(Messages, KeepsAnOldClientOnlyIfItAsks) {
  const TestUpstream upstream;
  const Proxy proxy(upstream.url());
  Socket client = proxy.connect();
  EXPECT_EQ(
      round_trip(client, "GET / HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\n").header("Connection"),
      "keep-alive");
  EXPECT_EQ(round_trip(client, "GET / HTTP/1.0\r\n\r\n").body, "ok");
  EXPECT_EQ(client.read_to_end(), "");
}

TEST_F(Wire, PassesInterimRepliesButNoUnaskedContinue) {
  const Socket upstream = forward(request_text("GET /"));
  upstream.send("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n");
  EXPECT_EQ(read_head(client).head, "HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n");
  upstream.send(reply_text(200, "ok"));
  EXPECT_EQ(read_message(client).body, "ok");
}

TEST_F(Wire, ExpectsNoBodyAfterHeadOr204Or304) {
  Socket upstream = forward(request_text("HEAD /"));
  const auto answer = [&](std::string_view reply, std::string_view next_request) {
    upstream.send(reply);
    EXPECT_EQ(read_head(client).head, reply);
    client.send(request_text(next_request));
    EXPECT_EQ(read_head(upstream).target(), "/next");
  };
  answer("HTTP/1.1 200 OK\r\nDate: now\r\nContent-Length: 99\r\n\r\n", "HEAD /next");
  answer("HTTP/1.1 200 OK\r\nDate: now\r\n\r\n", "GET /next");
  answer("HTTP/1.1 204 No Content\r\nDate: now\r\n\r\n", "GET /next");
  answer("HTTP/1.1 304 Not Modified\r\nDate: now\r\nContent-Length: 99\r\n\r\n", "GET /next");
}

TEST(Chunks, DecodeAlikeWhereverTheInputIsSplit) {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    std::string body;
    std::string wire;
    for (auto chunks = random() % 5; chunks > 0; --chunks) {
      std::string data(1 + random() % 40, '\0');
      for (char& byte : data) byte = "0a\r\n;"[random() % 5];
      body += data;
      wire += chunk(data);
    }
    wire += "0;last\r\nA: b\r\n\r\nNEXT";

    server::BodyDecoder decoder(server::Framing::chunked);
    std::string decoded;
    std::size_t used = 0;
    for (std::size_t arrived = 0; decoder.open() && arrived < wire.size();) {
      arrived = std::min(wire.size(), arrived + 1 + random() % 9);
      std::string_view input = std::string_view(wire).substr(used, arrived - used);
      for (auto piece = decoder.next(input); !piece.empty(); piece = decoder.next(input)) {
        decoded += piece;
      }
      used = arrived - input.size();
    }
    ASSERT_TRUE(decoder.done()) << wire;
    ASSERT_EQ(decoded, body);
    ASSERT_EQ(wire.substr(used), "NEXT");
  }
}

}  // namespace
}  // namespace sluice::test
