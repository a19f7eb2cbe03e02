#include "proxy/proxy_fixture.hpp"

namespace sluice::test {
namespace {

constexpr std::string_view handshake =
    "Connection: keep-alive, Upgrade\r\nUpgrade: WebSocket\r\nSec-WebSocket-Version: 13\r\n"
    "Sec-WebSocket-Key: c2x1aWNlIHRlc3Qga2V5IQ==\r\n";
constexpr std::string_view switching =
    "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n";
constexpr std::string_view endless = "Content-Length: 99999999999\r\n";

/// Writes until the socket takes no more, and gives how much it took. Gives up at 128 MiB, which
/// is far more than the kernel's buffers hold.
std::size_t fill_up(const Socket& socket) {
  const std::string block(1 << 16, 'x');
  std::size_t total = 0;
  while (true) {
    std::size_t sent = socket.send_some(block, 0ms);
    if (sent == 0) sent = socket.send_some(block, 200ms);
    if (sent == 0) return total;
    total += sent;
    if (total > 128 << 20) throw std::runtime_error("nothing pushed back");
  }
}

TEST_F(Wire, PassesEachEventAsItComes) {
  const Socket upstream = forward(request_text("GET /events"));
  upstream.send(chunked_reply);
  EXPECT_EQ(read_head(client).status(), 200);
  for (const char* event : {"data: 1\n\n", "data: 2\n\n", "data: 3\n\n"}) {
    upstream.send(chunk(event));
    EXPECT_EQ(client.read_until("\n\n\r\n"), chunk(event));
    proxy.elapse(59s);
  }
}

TEST_F(Wire, SlowsAnUploadToTheUpstreamsPace) {
  Socket upstream = forward(request_text("PUT /", endless));
  const std::size_t sent = fill_up(client);
  EXPECT_EQ(upstream.read(sent).size(), sent);
}

TEST_F(Wire, SlowsAReplyToTheClientsPace) {
  const Socket upstream = forward(request_text("GET /"));
  upstream.send("HTTP/1.1 200 OK\r\n" + std::string(endless) + "\r\n");
  const std::size_t sent = fill_up(upstream);
  EXPECT_EQ(read_head(client).status(), 200);
  EXPECT_EQ(client.read(sent).size(), sent);
}

TEST_F(Wire, StreamsBothWaysAtOnce) {
  std::string data;
  for (int i = 0; data.size() < 8 << 20; ++i) data += std::to_string(i);
  Socket upstream = forward(request_text("POST /echo", chunked));
  const std::jthread echo([&] {
    upstream.send(chunked_reply);
    read_body(upstream, forwarded, [&](std::string_view piece) { upstream.send(chunk(piece)); });
    upstream.send(chunk(""));
  });
  const std::jthread upload([&] { client.send(chunk(data) + chunk("")); });
  const HttpMessage reply = read_message(client);
  EXPECT_TRUE(reply.complete);
  EXPECT_TRUE(reply.body == data);
}

TEST_F(Wire, KeepsLongBodiesApartAndEndsEachAtItsLength) {
  const auto numbers = [](int first) {
    std::string data;
    for (int i = first; data.size() < 4 << 20; ++i) data += std::to_string(i);
    return data;
  };
  const std::string upload = numbers(0);
  const std::string download = numbers(5'000'000);
  const auto length = [](const std::string& body) {
    return "Content-Length: " + std::to_string(body.size()) + "\r\n";
  };
  Socket upstream = forward(request_text("PUT /", length(upload)));
  const std::jthread uploader([&] { client.send(upload + request_text("GET /next")); });
  const std::jthread downloader(
      [&] { upstream.send("HTTP/1.1 200 OK\r\n" + length(download) + "\r\n" + download); });
  const std::jthread receiver([&] { EXPECT_TRUE(upstream.read(upload.size()) == upload); });
  EXPECT_TRUE(read_message(client).body == download);
}

/// Only turns with several connections put their writes off, and these share one loop's pipe.
TEST(BusyLoop, GivesEachClientItsOwnBytesAndTheUpstreamEachPostOnce) {
  constexpr int clients = 16;
  constexpr int rounds = 12;
  const TestUpstream upstream(
      [](const HttpMessage& request) { return reply_text(200, request.body); });
  const Proxy proxy(upstream.url());
  std::vector<std::jthread> threads;
  threads.reserve(clients);
  for (int number = 0; number < clients; ++number) {
    threads.emplace_back([&, number] {
      Socket client = proxy.connect();
      for (int round = 0; round < rounds; ++round) {
        const std::size_t size = std::size_t{1} << (8 + (number + round) % 12);
        std::string body;
        for (int i = 0; body.size() < size; ++i) body += std::to_string(i * clients + number);
        EXPECT_TRUE(round_trip(client, request_text("POST /", "", body)).body == body);
      }
    });
  }
  threads.clear();
  EXPECT_EQ(upstream.requests().size(), clients * rounds);
}

TEST_F(Wire, ShowsALongReplyThatBreaksOffAsTruncated) {
  Socket upstream = forward(request_text("GET /"));
  upstream.send("HTTP/1.1 200 OK\r\n" + std::string(endless) + "\r\n");
  HttpMessage reply = read_head(client);
  upstream.send("abc");
  upstream.close();
  read_body(client, reply);
  EXPECT_EQ(reply.body, "abc");
  EXPECT_FALSE(reply.complete);
}

TEST_F(Wire, PassesARefusalThatComesDuringTheUpload) {
  Socket upstream = forward(request_text("PUT /", endless));
  fill_up(client);
  upstream.send(reply_text(413, "too big"));
  upstream.reset();
  EXPECT_TRUE(client.send(std::string(8 << 20, 'x')));
  const HttpMessage reply = read_message(client);
  EXPECT_EQ(reply.body, "too big");
  EXPECT_EQ(reply.header("Connection"), "close");
}

TEST_F(Wire, FinishesAnUploadThatWasAcceptedEarly) {
  Socket upstream = forward(request_text("PUT /", "Content-Length: 4\r\n") + "ab");
  upstream.send(reply_text(202));
  EXPECT_EQ(read_message(client).status(), 202);
  client.send("cd" + request_text("GET /next"));
  EXPECT_EQ(upstream.read(4), "abcd");
  EXPECT_EQ(read_head(upstream).target(), "/next");
}

TEST_F(Wire, NeverReusesAnUpstreamThatAwaitsARefusedBody) {
  Socket upstream = forward(request_text("PUT /", "Content-Length: 4\r\n") + "ab");
  upstream.send(reply_text(401));
  EXPECT_EQ(read_message(client).status(), 401);
  EXPECT_EQ(upstream.read_to_end(), "ab");
  forward("cd" + request_text("GET /next"));
  EXPECT_EQ(forwarded.start_line(), "GET /next HTTP/1.1");
}

TEST_F(Wire, ShowsEveryKindOfTruncatedReplyAsTruncated) {
  const std::string cut_chunks = std::string(chunked_reply) + chunk("abc");
  for (const char* version : {"1.1", "1.0"}) {
    for (const std::string& start : {std::string("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nabc"),
                                     cut_chunks, std::string("HTTP/1.0 200 OK\r\n\r\nabc")}) {
      Socket reader = proxy.connect();
      reader.send(std::string("GET / HTTP/") + version + "\r\nHost: a\r\n\r\n");
      Socket upstream = accept();
      EXPECT_EQ(read_head(upstream).target(), "/");
      upstream.send(start);
      HttpMessage reply = read_head(reader);
      start.starts_with("HTTP/1.0") ? upstream.reset() : upstream.close();
      read_body(reader, reply);
      EXPECT_EQ(reply.status(), 200);
      EXPECT_FALSE(reply.complete) << version << " " << start;
    }
  }
  EXPECT_THAT(proxy.log(), ElementsAre(HasSubstr("broke off")));
}

TEST_F(Wire, FreesTheUpstreamWhenTheClientResets) {
  Socket upstream = forward(request_text("GET /"));
  client.reset();
  EXPECT_EQ(upstream.read_to_end(), "");
}

TEST_F(Wire, FreesTheUpstreamWhenTheClientHangsUpBeforeTheReply) {
  Socket upstream = forward(request_text("GET /"));
  client.close();
  proxy.elapse(1s);
  EXPECT_EQ(upstream.read_to_end(), "");
}

TEST_F(Wire, FreesTheUpstreamWhenTheClientLeavesAQuietStream) {
  Socket upstream = forward(request_text("GET /events"));
  upstream.send(chunked_reply);
  EXPECT_EQ(read_head(client).status(), 200);
  client.close();
  proxy.elapse(1s);
  EXPECT_EQ(upstream.read_to_end(), "");
}

TEST_F(Wire, AnswersAClientThatHasOnlyFinishedSending) {
  const Socket upstream = forward(request_text("GET /"));
  client.half_close();
  proxy.elapse(10s);
  proxy.elapse(10s);
  upstream.send(chunked_reply);
  proxy.elapse(10s);
  upstream.send(chunk("late") + chunk(""));
  EXPECT_EQ(client.read_to_end(), std::string(chunked_reply) + chunk("late") + chunk(""));
}

TEST_F(Wire, TunnelsAWebSocketAndPassesOnEachEnd) {
  Socket upstream = forward(request_text("GET /ws", handshake) + "early");
  EXPECT_EQ(forwarded.header("Upgrade"), "websocket");
  EXPECT_EQ(forwarded.header("Connection"), "Upgrade");
  EXPECT_FALSE(upstream.readable(a_while));
  upstream.send(std::string(switching) + "hello");
  EXPECT_EQ(read_head(client).head, switching);
  EXPECT_EQ(client.read(5), "hello");
  client.send(" and late");
  client.half_close();
  EXPECT_EQ(upstream.read_to_end(), "early and late");
  upstream.send("bye");
  upstream.close();
  EXPECT_EQ(client.read_to_end(), "bye");
}

TEST_F(Wire, ClosesASilentTunnel) {
  Socket upstream = forward(request_text("GET /ws", handshake));
  upstream.send(switching);
  EXPECT_EQ(read_head(client).status(), 101);
  proxy.elapse(59s);
  client.send("ping");
  proxy.elapse(59s);
  EXPECT_FALSE(client.readable());
  proxy.elapse(2s);
  EXPECT_EQ(client.read_to_end(), "");
  EXPECT_EQ(upstream.read_to_end(), "ping");
}

TEST(Upgrades, LeaveTheRulesInForceWhenDeclined) {
  const TestUpstream upstream;
  const Proxy proxy(upstream.url(), sms_rules);
  Socket client = proxy.connect();
  const std::string sms = request_text("POST /sms?mobile=1");
  client.send(request_text("GET /ws", handshake) + sms + sms);
  for (const int status : {200, 200, 429}) EXPECT_EQ(read_message(client).status(), status);
}

TEST(Upgrades, ToAnythingButWebSocketAreNeitherAskedForNorGranted) {
  const TestUpstream upstream([](const HttpMessage& request) {
    return request.target() == "/h2c" ? "HTTP/1.1 101 Switching Protocols\r\nUpgrade: h2c\r\n\r\n"
                                      : std::string(switching);
  });
  const Proxy proxy(upstream.url());
  EXPECT_EQ(proxy.status("GET /", "Connection: Upgrade\r\nUpgrade: h2c\r\nHTTP2-Settings: A\r\n"),
            502);
  EXPECT_EQ(proxy.status("GET /", "Connection: Upgrade\r\nUpgrade: websocket\r\n"), 502);
  EXPECT_EQ(proxy.status("POST /", handshake), 502);
  for (const HttpMessage& request : upstream.requests()) {
    EXPECT_EQ(request.header("Upgrade"), std::nullopt);
    EXPECT_EQ(request.header("HTTP2-Settings"), std::nullopt);
  }
  EXPECT_EQ(proxy.status("GET /h2c", handshake), 502);
}

TEST_F(Wire, DropsAClientThatTakesNoMoreOfItsReply) {
  Socket upstream = forward(request_text("GET /"));
  upstream.send("HTTP/1.1 200 OK\r\n" + std::string(endless) + "\r\n");
  // The kernels may still be moving a little, which would rightly count as progress.
  ASSERT_TRUE(wait_until([&] {
    fill_up(upstream);
    proxy.elapse(31s);
    return upstream.readable();
  }));
  EXPECT_FALSE(read_message(client).complete);
}

TEST_F(Wire, TimesOutAnUpstreamThatTakesNoMoreOfTheRequest) {
  const Socket upstream = forward(request_text("PUT /", endless));
  ASSERT_TRUE(wait_until([&] {
    fill_up(client);
    proxy.elapse(61s);
    return client.readable();
  }));
  EXPECT_EQ(read_message(client).status(), 504);
}

}  // namespace
}  // namespace sluice::test
