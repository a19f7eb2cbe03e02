#include "proxy/proxy_fixture.hpp"

namespace sluice::test {
namespace {

/// The headers that the upstream gets for a GET with these, under these rules.
std::string passed(const std::string& rules, const std::string& headers) {
  const TestUpstream upstream;
  const Proxy proxy(upstream.url(), rules);
  EXPECT_EQ(proxy.status("GET /", headers), 200);
  const std::string head = upstream.requests().at(0).head;
  const std::string_view start = "GET / HTTP/1.1\r\nHost: app.test\r\n";
  EXPECT_TRUE(head.starts_with(start));
  return head.substr(start.size(), head.size() - start.size() - 2);
}

const std::string via = "Via: 1.1 sluice\r\n";
const std::string own_headers =
    via + "X-Forwarded-For: 127.0.0.1\r\nX-Forwarded-Proto: http\r\nX-Forwarded-Host: app.test\r\n";
const std::string claims =
    "X-Forwarded-Proto: https\r\nX-Forwarded-Host: shop.test\r\nX-Forwarded-Port: 443\r\n"
    "Forwarded: for=203.0.113.5\r\nX-Real-IP: 203.0.113.5\r\nProxy-Client-IP: 203.0.113.5\r\n"
    "WL-Proxy-Client-IP: 203.0.113.5\r\n";
const std::string chain = "X-Forwarded-For: 203.0.113.5\r\nx-forwarded-for: 10.0.0.1\r\n";

TEST(Headers, KeepTheirOrderCaseAndRepeats) {
  const std::string headers = "b: 1\r\nA: é\r\nB: 2\r\nsnake_case: 3\r\nEmpty: \r\n";
  EXPECT_EQ(passed("", headers), headers + own_headers);
}

TEST(Headers, ThatAreHopByHopStop) {
  EXPECT_EQ(passed("",
                   "Connection: keep-alive, x-hop\r\nX-Hop: 1\r\nKeep-Alive: timeout=5\r\n"
                   "TE: trailers\r\nProxy-Connection: keep-alive\r\nProxy-Authorization: x\r\n"
                   "Transfer_Encoding: chunked\r\n"),
            own_headers);
}

TEST(Headers, ThatMatterCannotBeRemovedThroughConnection) {
  const std::string rules =
      "policies: {p: {match: /**, limits: [{key: exact(header.X-Key)+header.X-Device}]}}";
  const std::string kept =
      "Content-Type: text/plain\r\nAuthorization: a\r\nCookie: c=1\r\nX-Key: k\r\nX_Device: d\r\n"
      "X-Real-IP: 203.0.113.5\r\n";
  EXPECT_EQ(passed(rules,
                   "Connection: Host, Content-Type, Authorization, Cookie, x-key, x_device\r\n"
                   "Connection: X-Real-IP, X-Forwarded-For, Content-Length\r\n"
                   "Content-Length: 0\r\n" +
                       kept),
            kept + own_headers + "Content-Length: 0\r\n");
}

TEST(Headers, FromATrustedOrUnstatedProxyAreExtended) {
  const std::string extended =
      claims + via + "X-Forwarded-For: 203.0.113.5, 10.0.0.1, 127.0.0.1\r\n";
  const std::string sent = chain + claims + "X_Forwarded_For: 198.51.100.1\r\n";
  EXPECT_EQ(passed("trusted_proxies: [127.0.0.1]", sent), extended);
  EXPECT_EQ(passed("", sent), extended);
}

TEST(Headers, FromAnyoneElseAreReplaced) {
  const std::string replaced = own_headers + "X-Real-IP: 127.0.0.1\r\n";
  EXPECT_EQ(passed("trusted_proxies: []", chain + claims + "X_Real_IP: 1\r\n"), replaced);
  const std::string rules = "trusted_proxies: [10.0.0.1]\nclient_ip_header: ";
  EXPECT_EQ(passed(rules + "Client-Address", "client-address: 1\r\nClient_Address: 2\r\n"),
            replaced + "Client-Address: 127.0.0.1\r\n");
  EXPECT_EQ(passed(rules + "Forwarded", claims), replaced + "Forwarded: for=127.0.0.1\r\n");
}

TEST(Headers, OfIdentityComeOnlyFromATrustedProxy) {
  const std::string sent = "X-User: ann\r\nX_User: bob\r\nSluice-Fence: 9\r\nsluice_fence: 9\r\n";
  const std::string rules = "user: {header: X-User}\ntrusted_proxies: ";
  EXPECT_EQ(passed(rules + "[127.0.0.1]", sent), "X-User: ann\r\n" + own_headers);
  EXPECT_EQ(passed(rules + "[10.0.0.1]", sent), own_headers + "X-Real-IP: 127.0.0.1\r\n");
}

TEST(Headers, NameAnIpv4ClientOfAnIpv6ListenerAsIpv4) {
  const TestUpstream upstream;
  const Proxy proxy(upstream.url(), "listen: '[::ffff:127.0.0.1]:0'");
  EXPECT_EQ(proxy.status("GET /"), 200);
  EXPECT_EQ(upstream.requests().at(0).header("X-Forwarded-For"), "127.0.0.1");
}

TEST(Headers, CountDownMaxForwardsForOptionsAndTraceAlone) {
  const TestUpstream upstream;
  const Proxy proxy(upstream.url());
  EXPECT_EQ(proxy.status("OPTIONS /", "Max-Forwards: 0\r\n"), 200);
  EXPECT_EQ(proxy.status("TRACE /", "Max-Forwards: 0\r\n"), 501);
  EXPECT_EQ(proxy.status("TRACE /", "Max-Forwards: -1\r\n"), 400);
  EXPECT_EQ(upstream.connections(), 0);
  EXPECT_EQ(proxy.status("OPTIONS /", "Max-Forwards: 1\r\nVia: 2 edge\r\n"), 200);
  EXPECT_EQ(proxy.status("GET /", "Max-Forwards: 0\r\n"), 200);
  EXPECT_EQ(upstream.requests().at(0).header("Max-Forwards"), "0");
  EXPECT_EQ(upstream.requests().at(0).header("Via"), "2 edge, 1.1 sluice");
  EXPECT_EQ(upstream.requests().at(1).header("Max-Forwards"), "0");
}

TEST(Headers, GiveA401ItsChallenge) {
  const TestUpstream upstream;
  const Proxy proxy(upstream.url(),
                    "apps: {a: {secrets: [0123456789abcdef0123456789abcdef]}}\n"
                    "policies: {p: {match: /**, signature: rfc9421}}");
  EXPECT_EQ(proxy.fetch("GET /").header("WWW-Authenticate"), "Signature");
}

TEST_F(Wire, DatesAReplyAndKeepsTheUpgradeThatItRequires) {
  forward(request_text("GET /"))
      .send(reply_text(426, "", "Upgrade: websocket\r\nConnection: Upgrade\r\n"));
  const HttpMessage reply = read_message(client);
  EXPECT_THAT(reply.headers("Date"), ElementsAre(testing::EndsWith(" GMT")));
  EXPECT_EQ(reply.header("Upgrade"), "websocket");
}

TEST_F(Wire, StopsTrailersThatConnectionNames) {
  forward(request_text("GET /"))
      .send("HTTP/1.1 200 OK\r\nConnection: X-Hop\r\n" + std::string(chunked) +
            "\r\n0\r\nX-Hop: 1\r\n\r\n");
  const HttpMessage reply = read_message(client);
  EXPECT_TRUE(reply.complete);
  EXPECT_EQ(reply.trailers, "");
}

TEST_F(Wire, StopsAReplysHopByHopHeaders) {
  const std::string kept = "Set-Cookie: a=1\r\nSet-Cookie: b=2\r\nDate: now\r\n";
  forward(request_text("GET /"))
      .send(reply_text(200, "ok",
                       "Connection: close, X-Hop\r\nX-Hop: 1\r\nKeep-Alive: timeout=5\r\n"
                       "Upgrade: h2c\r\n" +
                           kept));
  EXPECT_EQ(read_message(client).head + "ok", reply_text(200, "ok", kept));
}

}  // namespace
}  // namespace sluice::test
