#include <fmt/format.h>
#include <sluice/error.hpp>

#include "proxy/proxy_fixture.hpp"
#include "support/certificate.hpp"
#include "support/nginx.hpp"

namespace sluice::test {
namespace {

using testing::Contains;

class OverTls : public testing::Test {
 protected:
  static std::string presenting(const std::string& file) {
    return fmt::format("tls: {{ cert_file: {0}, key_file: {0}.key }}\n", file);
  }
  static std::string https_url(int port, std::string_view path = "") {
    return fmt::format("https://127.0.0.1:{}{}", port, path);
  }
  static std::string trusting(int port, const std::string& authority, std::string_view more = "") {
    return fmt::format("{{ url: '{}', ca_file: {}{} }}", https_url(port), authority, more);
  }

  /// What curl prints, or its exit status.
  static std::string curl(const std::string& authority, std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {"curl", "-s", "--noproxy", "*", "--cacert", authority});
    ChildProcess client(arguments);
    const int status = client.wait().value();
    return status == 0 ? client.out() : fmt::format("exit {}", status);
  }

  TempDir files;
  std::string certificate = make_certificate(files, "server");
  TestUpstream echo{[](const HttpMessage& request) { return reply_text(200, request.body); }};
};

TEST_F(OverTls, ServesAClientAndTellsTheUpstreamItsScheme) {
  const Proxy proxy(echo.url(), presenting(certificate) + sms_rules);
  const std::string url = https_url(proxy.port(), "/sms");
  EXPECT_EQ(curl(certificate, {"-d", "mobile=1", "-o", "/dev/null", "-o", "/dev/null", "-w",
                               "%{http_code} %{num_connects};", url, url}),
            "200 1;429 0;");
  EXPECT_EQ(echo.requests().at(0).header("X-Forwarded-Proto"), "https");
}

TEST_F(OverTls, RefusesPlainTextAndOldVersions) {
  const Proxy proxy(echo.url(), presenting(certificate));
  EXPECT_EQ(proxy.status("GET /"), 0);
  EXPECT_EQ(curl(certificate,
                 {"--tls-max", "1.1", "--ciphers", "DEFAULT@SECLEVEL=0", https_url(proxy.port())}),
            "exit 35");
  EXPECT_EQ(curl(certificate, {"--tls-max", "1.2", "-d", "a", https_url(proxy.port())}), "a");
}

TEST_F(OverTls, AHandshakeThatStallsIsDropped) {
  Proxy proxy(echo.url(), presenting(certificate));
  Socket client = proxy.connect();
  client.send("\x16\x03\x01");
  proxy.elapse(9s);
  EXPECT_FALSE(client.readable());
  proxy.elapse(2s);
  EXPECT_EQ(client.read_to_end(), "");
}

TEST_F(OverTls, LargeBodiesCrossBothWaysOnOneConnection) {
  const Proxy inner(echo.url(), presenting(certificate));
  const Proxy outer(trusting(inner.port(), certificate));
  std::string body;
  for (int i = 0; body.size() < 6'000'000; ++i) body += std::to_string(i);
  Socket client = outer.connect();
  for (const std::string& sent : {body, std::string("small"), body})
    EXPECT_TRUE(round_trip(client, request_text("PUT /", "", sent)).body == sent);
}

TEST_F(OverTls, TheEndOfAReplyWithoutALengthIsAnnounced) {
  const std::string body(3'000'000, 'x');
  const TestUpstream upstream(
      [&](const HttpMessage&) { return std::string(chunked_reply) + chunk(body) + chunk(""); });
  const Proxy proxy(upstream.url(), presenting(certificate));
  ChildProcess client({"sh", "-c",
                       fmt::format(R"(printf 'GET / HTTP/1.0\r\n\r\n' |
      openssl s_client -quiet -connect 127.0.0.1:{})",
                                   proxy.port())});
  EXPECT_EQ(client.wait(), 0) << client.err();
  EXPECT_TRUE(client.out().ends_with("\r\n\r\n" + body));
}

TEST_F(OverTls, AnUpstreamThatIsNotVerifiedGetsNothingAndCostsNoQuota) {
  const Proxy inner(echo.url(), presenting(certificate));
  const auto expect_refusal = [&](const std::string& upstream, std::string_view cause) {
    const Proxy outer(upstream, sms_rules);
    EXPECT_EQ(outer.status("POST /sms?mobile=1"), 502);
    EXPECT_EQ(outer.status("POST /sms?mobile=1"), 502);
    EXPECT_THAT(outer.log(), Contains(HasSubstr(cause)));
  };
  expect_refusal(https_url(inner.port()), "self-signed certificate");
  expect_refusal(trusting(inner.port(), make_certificate(files, "other")), "self-signed");
  expect_refusal(trusting(inner.port(), certificate, ", server_name: app.test"), "mismatch");
  expect_refusal(trusting(inner.port(), certificate, ", server_name: 127.0.0.2"), "mismatch");
  EXPECT_THAT(echo.requests(), IsEmpty());
}

TEST_F(OverTls, AnUpstreamIsVerifiedByItsServerNameAlsoForAPolicyThatKeepsItsUrl) {
  const std::string named = make_certificate(files, "named", "DNS:app.test");
  const Proxy inner(echo.url(), presenting(named));
  const Proxy outer(trusting(inner.port(), named, ", server_name: app.test"),
                    fmt::format(R"(policies:
  slow: {{ match: /slow, upstream: {{ timeout: 5m }} }}
  strict: {{ match: /strict, upstream: {} }})",
                                trusting(inner.port(), named)));
  EXPECT_EQ(outer.status("GET /"), 200);
  EXPECT_EQ(outer.status("GET /slow"), 200);
  EXPECT_EQ(outer.status("GET /strict"), 502);
}

TEST_F(OverTls, ReachesNginx) {
  const int port = free_port();
  const ChildProcess nginx(
      nginx_command(files, fmt::format(R"(server {{
    listen 127.0.0.1:{0} ssl; ssl_certificate {1}; ssl_certificate_key {1}.key;
    return 200 "$ssl_server_name $connection_requests";
  }})",
                                       port, make_certificate(files, "named", "DNS:app.test"))));
  ASSERT_TRUE(wait_until([&] { return is_listening(port); })) << nginx.err();
  const Proxy proxy(trusting(port, files.path() / "named", ", server_name: app.test"));
  EXPECT_EQ(proxy.fetch("GET /").body, "app.test 1");
  EXPECT_EQ(proxy.fetch("GET /").body, "app.test 2");
}

TEST_F(OverTls, AReloadTakesARenewedCertificate) {
  Proxy proxy(echo.url(), presenting(certificate));
  const std::string renewed = make_certificate(files, "renewed");
  EXPECT_EQ(curl(renewed, {"-d", "a", https_url(proxy.port())}), "exit 60");
  proxy.reload(echo.url(), presenting(renewed));
  EXPECT_EQ(curl(renewed, {"-d", "a", https_url(proxy.port())}), "a");
  EXPECT_THROW(proxy.reload(echo.url(), ""), ConfigError);
}

TEST_F(OverTls, AFileThatCannotBeUsedIsNamedWithItsLine) {
  const auto mistake = [](const std::string& text) {
    return [text] { (void)parse_rules("listen: 127.0.0.1:0\n" + text); };
  };
  const auto says = [](std::string_view text) {
    return testing::ThrowsMessage<ConfigError>(HasSubstr(text));
  };
  EXPECT_THAT(mistake(presenting("/missing")), says("rules:2: tls.cert_file: cannot use /missing"));
  EXPECT_THAT(mistake(fmt::format("tls: {{ cert_file: {}, key_file: {}.key }}", certificate,
                                  make_certificate(files, "other"))),
              says("rules:2: tls.key_file"));
  EXPECT_THAT(mistake("upstream: " + trusting(1, "/missing")), says("rules:2: upstream.ca_file"));
}

}  // namespace
}  // namespace sluice::test
