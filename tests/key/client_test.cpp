#include <gmock/gmock.h>

#include "key/keys.hpp"

namespace sluice::test {
namespace {

std::string client(const std::vector<std::string>& lines,
                   const std::string& header = "X-Forwarded-For",
                   const std::string& peer = "127.0.0.1") {
  Request request{.peer = peer};
  for (const std::string& line : lines) request.headers.push_back({header, line});
  return Keys({.trusted_proxies = {"127.0.0.1/32", "10.0.0.0/8", "::1/128"},
               .client_ip_header = header})
      .of("ip", request);
}

std::string ip(std::string_view text) { return Keys().of("ip", Call{.ip = text}); }

TEST(ClientAddress, IsTheRightmostThatIsNotATrustedProxy) {
  EXPECT_EQ(client({}), "127.0.0.1");
  for (const std::vector<std::string>& lines :
       std::vector<std::vector<std::string>>{{"203.0.113.7"},
                                             {"198.51.100.1, 203.0.113.7"},
                                             {"198.51.100.1, 203.0.113.7, 10.0.0.2"},
                                             {"198.51.100.1", "203.0.113.7, 10.0.0.2"},
                                             {"203.0.113.7", "10.0.0.2"},
                                             {"203.0.113.7:4711"},
                                             {"203.0.113.7 10.0.0.2,, "},
                                             {"\"junk, 203.0.113.7"},
                                             {"203.0.113.7, ::ffff:10.0.0.2"}}) {
    EXPECT_EQ(client(lines), "203.0.113.7") << lines.front();
  }
  EXPECT_EQ(client({"10.0.0.3, 10.0.0.2"}), "10.0.0.3");
  EXPECT_EQ(client({"[2001:db8::1]:443, 10.0.0.2"}), "2001-db8-0-0/64");
  EXPECT_EQ(client({"2001:db8::1"}, "X-Real-IP", "[::1]:80"), "2001-db8-0-0/64");
}

TEST(ClientAddress, StopsAtAnEntryThatIsNoAddress) {
  EXPECT_EQ(client({"203.0.113.7, unknown, 10.0.0.2"}), "10.0.0.2");
  EXPECT_EQ(client({"203.0.113.7, unknown"}), "127.0.0.1");
}

TEST(ClientAddress, IgnoresHeadersThatItHasNoReasonToBelieve) {
  EXPECT_EQ(client({"203.0.113.7"}, "X-Forwarded-For", "127.0.0.2"), "127.0.0.2");
  const Request request{.headers = {{"X-Forwarded-For", "203.0.113.7"}}, .peer = "10.0.0.1"};
  EXPECT_EQ(Keys().of("ip", request), "10.0.0.1");
  EXPECT_EQ(
      Keys({.trusted_proxies = {"10.0.0.1"}, .client_ip_header = "X-Real-IP"}).of("ip", request),
      "10.0.0.1");
}

TEST(ClientAddress, ReadsForwardedFromTheRight) {
  for (const char* line :
       {"for=203.0.113.7", R"(for=192.0.2.1, For="203.0.113.7:_p";proto=https)",
        "for=203.0.113.7;by=10.0.0.1, for=10.0.0.2", R"(for="192.0.2.1, for=203.0.113.7)",
        R"(for=203.0.113.7;host="a\",for=192.0.2.1;b")"}) {
    EXPECT_EQ(client({line}, "Forwarded"), "203.0.113.7") << line;
  }
  EXPECT_EQ(client({R"(for="[2001:db8::1]:4711")"}, "Forwarded"), "2001-db8-0-0/64");
  EXPECT_EQ(client({"for=192.0.2.1, for=_hidden"}, "Forwarded"), "127.0.0.1");
  EXPECT_EQ(client({"for=192.0.2.1;for=192.0.2.2"}, "Forwarded"), "127.0.0.1");
}

TEST(ClientAddress, HasOneKeyForAllSpellings) {
  for (const char* text : {"203.0.113.5", "203.0.113.5:4001", "203.000.113.005",
                           "::ffff:203.0.113.5", "[::FFFF:cb00:7105]:80", "64:ff9b::203.0.113.5"}) {
    EXPECT_EQ(ip(text), "203.0.113.5") << text;
  }
}

TEST(ClientAddress, GroupsIpv6By64) {
  EXPECT_EQ(ip("2001:db8:1::1"), ip("[2001:DB8:1:0:ffff::2%eth0]:4001"));
  EXPECT_NE(ip("2001:db8:1::1"), ip("2001:db8:1:1::1"));
}

TEST(ClientAddress, CountsAllThatIsNoAddressTogether) {
  for (const char* text : {"unknown", "1.2.3", "1.2.3.256", "1.2.3.4.5", "1.2.3.4:x", "1.2.3.1000",
                           "[::1", "1.2.3.4, 5.6.7.8"}) {
    EXPECT_EQ(Keys().of("ip", Call{.ip = text}, OnMissing::skip), "<invalid>") << text;
  }
  EXPECT_EQ(ip(""), "<empty>");
}

TEST(TrustedProxies, HoldExactlyTheirRanges) {
  const detail::KeySettings settings(
      {.trusted_proxies = {"172.16.0.0/12", "2001:db8::/33", "::ffff:192.0.2.0/120"}});
  for (const char* peer : {"172.16.0.0", "172.31.255.255:80", "2001:db8:7fff::1", "192.0.2.255"}) {
    EXPECT_TRUE(settings.trusts(peer)) << peer;
  }
  for (const char* peer : {"172.15.255.255", "172.32.0.0", "2001:db8:8000::", "192.0.3.0", ""}) {
    EXPECT_FALSE(settings.trusts(peer)) << peer;
  }
  EXPECT_FALSE(detail::KeySettings({.trusted_proxies = {"0.0.0.0/0"}}).trusts("::1"));
}

TEST(TrustedProxies, MustBeAddressesOrRanges) {
  for (const char* text : {"", "localhost", "10.0.0.0/33", "10.0.0.0/", "10.0.0.1:80", "::/129",
                           "10.0.0.0/-1", "10.0.0.*"}) {
    EXPECT_EQ(fault_in({.trusted_proxies = {"::1", text}}), "trusted_proxies[1]") << text;
  }
  EXPECT_EQ(fault_in({.client_ip_header = "X Real"}), "client_ip_header");
}

TEST(ClientAddress, IsExplained) {
  const detail::KeySettings settings({});
  const HttpRequest request{.peer = "[2001:db8::1]:80"};
  const Call call{.http = &request};
  const auto explained = detail::KeyReader(settings, call).explain_client();
  EXPECT_EQ(explained.address, "2001:db8::1");
  EXPECT_THAT(explained.reason, testing::HasSubstr("not in trusted_proxies"));
}

}  // namespace
}  // namespace sluice::test
