#include "proxy/proxy_fixture.hpp"

namespace sluice::test {
namespace {

class BadInput : public testing::Test {
 protected:
  void expect_refusal(const std::string& request, int status, const std::string& cause) {
    SCOPED_TRACE(request.substr(0, 200));
    Socket client = proxy.connect();
    const HttpMessage reply = round_trip(client, request);
    EXPECT_EQ(reply.status(), status);
    EXPECT_EQ(reply.header("Content-Type"), "application/problem+json");
    EXPECT_THAT(reply.body, HasSubstr(cause));
    EXPECT_EQ(client.read_to_end(), "");
    EXPECT_FALSE(client.was_reset());
    EXPECT_EQ(upstream.connections(), 0);
  }
  void expect_bad_headers(const std::string& headers, const std::string& cause) {
    expect_refusal(request_text("POST /", headers) + chunk(""), 400, cause);
  }
  void expect_bad_chunks(const std::string& chunks, const std::string& cause) {
    expect_refusal(request_text("POST /sms", std::string(json) + std::string(chunked)) + chunks,
                   400, cause);
  }

  TestUpstream upstream;
  Proxy proxy{upstream.url(), sms_rules};
};

TEST_F(BadInput, RefusesAmbiguousFraming) {
  expect_bad_headers("Content-Length: 5\r\nTransfer-Encoding: chunked\r\n", "both");
  expect_bad_headers("Transfer-Encoding: chunked\r\nContent-Length: 5\r\n", "both");
  expect_bad_headers("Transfer-Encoding: identity\r\nContent-Length: 5\r\n", "both");
  for (const std::string length : {"5\r\nContent-Length: 6", "5\r\nContent-Length: 5", "5, 5", "+5",
                                   "-1", "0x5", "5 5", "", "18446744073709551616"}) {
    expect_bad_headers("Content-Length: " + length + "\r\n", "Content-Length");
  }
  for (const std::string coding :
       {"gzip", "chunked, gzip", "gzip, chunked", "xchunked", "chunked;a", "\"chunked\"", "",
        "chunked\r\nTransfer-Encoding: chunked", "gzip\r\nTransfer-Encoding: chunked"}) {
    expect_bad_headers("Transfer-Encoding: " + coding + "\r\n", "Transfer-Encoding");
  }
  expect_refusal("POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", 400,
                 "Transfer-Encoding");
}

TEST_F(BadInput, RefusesMalformedLines) {
  expect_bad_headers("X-A: a\r\n b\r\n", "folded");
  expect_bad_headers("Transfer-Encoding:\r\n\tchunked\r\n", "folded");
  expect_bad_headers("X-A: a\nX-B: b\r\n", "LF");
  expect_bad_headers("X-A: a\rX-B: b\r\n", "CR");
  expect_bad_headers("Content-Length : 5\r\n", "name");
  expect_bad_headers("no colon\r\n", "name");
  expect_bad_headers(std::string("X-A: a\0b\r\n", 10), "value");
  expect_refusal("GET / HTTP/1.1\nHost: a\n\n", 400, "LF");
}

TEST_F(BadInput, RefusesAMissingRepeatedOrMalformedHost) {
  expect_refusal("GET / HTTP/1.1\r\n\r\n", 400, "Host is missing");
  expect_bad_headers("host: app.test\r\n", "Host is repeated");
  for (const std::string host : {"a/sms?", "a:b", "a:1:2", ":80", "[::1", "[::1]a", "a]", "[]"})
    expect_refusal("GET / HTTP/1.1\r\nHost: " + host + "\r\n\r\n", 400, "Host is malformed");
  for (const std::string host : {"a:", "a_b.test:80", "[::1]", "[::1]:80"}) {
    Socket client = proxy.connect();
    EXPECT_EQ(round_trip(client, "GET / HTTP/1.1\r\nHost: " + host + "\r\n\r\n").status(), 200);
  }
}

TEST_F(BadInput, RefusesOtherProtocolsWithoutWaitingForAWholeHead) {
  expect_refusal("GET /\r\n", 400, "first line");
  expect_refusal("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", 400, "first line");
  expect_refusal("\x16\x03\x01", 400, "TLS");
  expect_refusal(request_text("GET /a b"), 400, "first line");
  expect_refusal(request_text("CONNECT app.test:443"), 501, "CONNECT");
  for (const std::string target : {"sms", "*", "ftp://app.test/", "http://user@app.test/"}) {
    expect_refusal(request_text("GET " + target), 400, "target");
  }
  expect_refusal(request_text("GET /", "Expect: more\r\n"), 417, "Expect");
}

TEST_F(BadInput, RefusesMalformedChunks) {
  for (const std::string size : {"g", "", "-1", "0x1", " 1", "1 1", "10000000000000000"}) {
    expect_bad_chunks(size + "\r\n", "size");
  }
  expect_bad_chunks("1\na\n", "LF");
  expect_bad_chunks("1;a\rb\r\n", "control");
  expect_bad_chunks("1\r\nab", "does not end");
  expect_bad_chunks("1;" + std::string(5000, 'x'), "4 KiB");
  expect_bad_chunks("0\r\nA: " + std::string(17000, 'x'), "16 KiB");
  expect_bad_chunks("0\r\nGET / HTTP/1.1\r\n\r\n", "trailer");
}

TEST_F(BadInput, RefusesAKeyedBodyOverTheLimitBeforeItArrives) {
  const std::string type(json);
  expect_refusal(request_text("POST /sms", type + "Content-Length: 9999999999\r\n"), 413,
                 "max_body");
  const std::string head = request_text("POST /sms", type + std::string(chunked));
  expect_refusal(head + chunk(std::string(1000, ' ')) + "19\r\n", 413, "max_body");
  expect_refusal(head + chunk(" ") + "7fffffffffffffff\r\n", 413, "max_body");
}

TEST_F(BadInput, AcceptsAHeadOf64KiBAndNoMore) {
  const std::size_t room = 64 * 1024 - request_text("GET /", "X: \r\n").size();
  expect_refusal(request_text("GET /", "X: " + std::string(room + 1, 'x') + "\r\n"), 431, "64 KiB");
  expect_refusal(request_text("GET /" + std::string(64 * 1024, 'x')), 414, "64 KiB");
  EXPECT_EQ(proxy.status("GET /", "X: " + std::string(room, 'x') + "\r\n"), 200);
}

TEST_F(BadInput, BoundsTheConnectionList) {
  std::string names = "a";
  for (int i = 0; i < 32; ++i) names += ",a";
  expect_bad_headers("Connection: " + names + "\r\n", "Connection");
}

TEST_F(BadInput, RefusesARequestThatEndsEarly) {
  for (const std::string& request :
       {std::string("GET / HTT"), request_text("POST /sms", "Content-Length: 9\r\n") + "{"}) {
    Socket client = proxy.connect();
    client.send(request);
    client.half_close();
    EXPECT_THAT(read_message(client).body, HasSubstr("ended before"));
  }
  EXPECT_EQ(upstream.connections(), 0);
}

TEST_F(BadInput, LetsAClientThatSendsEverythingFirstReadItsRefusal) {
  Socket client = proxy.connect();
  EXPECT_TRUE(client.send(request_text("POST /sms", json, std::string(20 << 20, ' '))));
  EXPECT_EQ(read_message(client).status(), 413);
}

TEST_F(Wire, NeverCompletesAStreamedBodyThatTurnsBad) {
  Socket upstream = forward(request_text("POST /", chunked) + chunk("abc"));
  EXPECT_EQ(round_trip(client, "zz\r\n").status(), 400);
  read_body(upstream, forwarded);
  EXPECT_FALSE(forwarded.complete);
}

}  // namespace
}  // namespace sluice::test
