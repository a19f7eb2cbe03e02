#include <cstdint>

#include "tokens/token_node.hpp"

// What a gRPC library hides, on frames written by hand.
namespace sluice::test {
namespace {

using namespace std::string_literals;

constexpr const char* edge_rules = R"(
policies:
  edge: { limits: [{ key: global, count: 1, per: 1s, algorithm: leaky_bucket, max_wait: 1s }] }
)";

/// The domain "edge" and one descriptor with the entry a=b, after gRPC's prefix.
const std::string edge_message =
    "\0\0\0\0\x10\x0A\x04"
    "edge\x12\x08\x0A\x06\x0A\x01"
    "a\x12\x01"
    "b"s;

class Http2Client {
 public:
  enum Type : char { data = 0, headers = 1, reset = 3, settings = 4, ping = 6, goaway = 7 };
  struct Frame {
    std::uint32_t stream = 0;
    std::string payload;
  };

  explicit Http2Client(const TokenNode& node) : socket(node.grpc_port()) {
    socket.send("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n");
    send(settings, 0, 0, "");
  }

  void send(Type type, char flags, char stream, const std::string& payload) const {
    const auto size = static_cast<char>(payload.size());
    socket.send(std::string{0, 0, size, type, flags, 0, 0, 0, stream} + payload);
  }
  void begin(char stream, const std::string& content_type = "application/grpc") const {
    std::string block;
    for (const auto& [name, value] : std::vector<std::pair<std::string, std::string>>{
             {":method", "POST"},
             {":scheme", "http"},
             {":authority", "sluice"},
             {":path", "/envoy.service.ratelimit.v3.RateLimitService/ShouldRateLimit"},
             {"content-type", content_type},
             {"authorization", "Bearer " + node_token}}) {
      block.append({0, static_cast<char>(name.size())}).append(name);
      block.append({static_cast<char>(value.size())}).append(value);
    }
    send(headers, 4, stream, block);
  }
  void call(char stream) const {
    begin(stream);
    send(data, 1, stream, edge_message);
  }
  /// Returns once the server has read all that was sent.
  void catch_up() {
    send(ping, 0, 0, "12345678");
    ASSERT_TRUE(next(ping));
  }

  /// Skips to the next frame of this type. Nothing at the end of the stream.
  std::optional<Frame> next(Type type) {
    for (std::string head; (head = socket.read(9)).size() == 9;) {
      std::string payload = socket.read(number(head.substr(0, 3)));
      if (head[3] == type) return Frame{number(head.substr(5)), std::move(payload)};
    }
    return std::nullopt;
  }
  static std::uint32_t number(const std::string& bytes) {
    std::uint32_t value = 0;
    for (const unsigned char byte : bytes) value = value << 8 | byte;
    return value;
  }

  Socket socket;
};

/// How far the clock had to move before the server sent something.
Duration time_until_spoken_to(TokenNode& node, const Http2Client& client, Duration step) {
  const Duration start = node.clock->steady();
  for (int steps = 0; steps < 100 && !client.socket.readable(120ms); ++steps)
    node.clock->advance(step);
  return node.clock->steady() - start;
}

TEST(Http2, AMessageMayComeInPieces) {
  TokenNode node(edge_rules);
  Http2Client client(node);
  client.begin(1);
  for (const char byte : edge_message) client.send(Http2Client::data, 0, 1, {byte});
  client.send(Http2Client::data, 1, 1, "");
  EXPECT_EQ(client.next(Http2Client::data).value().payload.substr(5, 2), "\x08\x01");
}

TEST(Http2, BadCallsLeaveTheConnectionOpenAndSpendNothing) {
  TokenNode node(edge_rules);
  Http2Client client(node);
  client.begin(1);
  client.send(Http2Client::data, 1, 1, edge_message.substr(0, 9));
  client.begin(3);
  client.send(Http2Client::data, 1, 3, edge_message + edge_message);
  client.begin(5, "text/plain");
  client.send(Http2Client::data, 1, 5, edge_message);
  for (const std::uint32_t stream : {1, 3, 5})
    EXPECT_EQ(client.next(Http2Client::headers).value().stream, stream);
  client.call(7);
  EXPECT_EQ(client.next(Http2Client::data).value().stream, 7);
}

TEST(Http2, AClientOfAnotherProtocolIsClosed) {
  const TokenNode node(edge_rules);
  EXPECT_EQ(fetch(node.grpc_port(), "POST /v1/acquire", node_authorization).status(), 0);
}

TEST(Http2, AnAnswerToACancelledCallGoesNowhere) {
  TokenNode node(edge_rules);
  Http2Client client(node);
  client.call(1);
  client.call(3);
  client.send(Http2Client::reset, 0, 3, "\0\0\0\x08"s);
  EXPECT_EQ(client.next(Http2Client::data).value().stream, 1);
  client.catch_up();
  node.clock->advance(1s);
  client.call(5);
  client.catch_up();
  node.clock->advance(1s);
  EXPECT_EQ(client.next(Http2Client::data).value().stream, 5);
}

TEST(Http2, ADrainSendsGoawayAndAnswersCallsInFlight) {
  TokenNode node(edge_rules);
  Http2Client client(node);
  client.call(1);
  client.call(3);
  EXPECT_EQ(client.next(Http2Client::data).value().stream, 1);
  client.catch_up();
  node.drain();
  EXPECT_EQ(client.next(Http2Client::goaway).value().payload, "\x7F\xFF\xFF\xFF\0\0\0\0"s);
  EXPECT_FALSE(is_listening(node.grpc_port()));
  EXPECT_EQ(client.next(Http2Client::goaway).value().payload, "\0\0\0\x03\0\0\0\0"s);
  node.clock->advance(1s);
  EXPECT_EQ(client.next(Http2Client::data).value().stream, 3);
  EXPECT_FALSE(client.next(Http2Client::data));
}

TEST(Http2, AConnectionWithoutACallIsSoonClosedAndFreesItsPlace) {
  TokenNode node(edge_rules + "timeouts: { idle: 1h }"s, {.tokens = {.max_grpc_connections = 1}});
  Http2Client silent(node);
  silent.catch_up();
  EXPECT_FALSE(Http2Client(node).next(Http2Client::settings));
  EXPECT_THAT(node.log(), HasSubstr("1 are open already"));
  ASSERT_TRUE(wait_until([&] {
    node.clock->advance(100ms);
    return Http2Client(node).next(Http2Client::settings).has_value();
  }));
  EXPECT_GT(node.clock->steady(), 10s);
  EXPECT_TRUE(silent.next(Http2Client::goaway));
}

TEST(Http2, AStalledCallIsResetAndAnIdleConnectionClosed) {
  TokenNode node(edge_rules);
  Http2Client client(node);
  client.call(1);
  client.begin(3);
  EXPECT_EQ(client.next(Http2Client::data).value().stream, 1);
  client.catch_up();
  EXPECT_GT(time_until_spoken_to(node, client, 16s), 30s);
  EXPECT_EQ(client.next(Http2Client::reset).value().stream, 3);
  EXPECT_TRUE(wait_until([&] {
    node.clock->advance(1s);
    return client.socket.readable();
  }));
  EXPECT_GT(node.clock->steady(), 75s);
  EXPECT_TRUE(client.next(Http2Client::goaway));
}

}  // namespace
}  // namespace sluice::test
