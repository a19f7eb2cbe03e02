// The real proxy, with requests that other programs sign and send.
#include <filesystem>
#include <stdexcept>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "support/child_process.hpp"
#include "support/http_client.hpp"
#include "support/test_upstream.hpp"

namespace sluice::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::Not;

constexpr const char* secret = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";
constexpr const char* json = "Content-Type: application/json";
constexpr const char* event = R"({"id":"evt_1","note":"订单 it's $(paid) \n"})";

std::string output_of(std::vector<std::string> command) {
  // The proxy is on this machine, whatever the environment says about proxies.
  ChildProcess process(std::move(command), {"no_proxy=*"});
  if (process.wait() != 0) throw std::runtime_error(process.err());
  return process.out();
}

class Signed : public testing::Test {
 protected:
  [[nodiscard]] fs::path write_rules(const std::string& name, int listen_port) const {
    return files.write(name, fmt::format(R"(
listen: 127.0.0.1:{}
upstream: {}
apps:
  partner: {{ secrets: [{}, b2xk] }}
  other: {{ secrets: [b3RoZXI=] }}
policies:
  rfc9421: {{ match: /rfc9421/**, signature: {{ scheme: rfc9421 }} }}
  inner: {{ match: /rfc9421/inner, signature: {{ scheme: rfc9421, app: other }} }}
  mixed: {{ match: /rfc9421/mixed, signature: {{ scheme: sha256_params, app: other }} }}
  params: {{ match: /sha256_params, signature: {{ scheme: sha256_params, app: partner }} }}
  standard: {{ match: /standard_webhooks, signature: {{ scheme: standard_webhooks, app: partner }} }}
  github: {{ match: /github, signature: {{ scheme: github, app: partner }} }}
  stripe: {{ match: /stripe, signature: {{ scheme: stripe, app: partner }} }}
)",
                                         listen_port, upstream.url(), secret));
  }

  void SetUp() override {
    constexpr std::string_view listening = "listening on 127.0.0.1:";
    ASSERT_TRUE(wait_until([&] { return proxy.err().find(listening) != std::string::npos; }))
        << proxy.err();
    port = std::stoi(proxy.err().substr(proxy.err().find(listening) + listening.size()));
    rules = write_rules("client.yaml", port);
  }
  void TearDown() override { EXPECT_THAT(proxy.err(), Not(HasSubstr(secret + 6))); }

  [[nodiscard]] std::string url(std::string_view target) const {
    return fmt::format("http://127.0.0.1:{}{}", port, target);
  }
  [[nodiscard]] std::string sign(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {SLUICE_COMMAND, "sign", rules});
    const std::string output = output_of(arguments);
    EXPECT_THAT(output, Not(HasSubstr(secret + 6)));
    return output;
  }
  /// The body of the reply.
  [[nodiscard]] std::string run_line(const std::string& line) const {
    EXPECT_EQ(line.find('\n'), line.size() - 1);
    return output_of({"sh", files.write("line.sh", line)});
  }

  TempDir files;
  TestUpstream upstream{[](const HttpMessage& request) {
    return reply_text(200, request.head.starts_with("HEAD") ? "" : "ok");
  }};
  ChildProcess proxy{{SLUICE_COMMAND, "serve", "--threads", "1", write_rules("rules.yaml", 0)}};
  int port = 0;
  fs::path rules;
};

class ByNpm : public Signed, public testing::WithParamInterface<std::string> {};

INSTANTIATE_TEST_SUITE_P(, ByNpm,
                         testing::Values("rfc9421", "rfc9421_uri", "standard_webhooks", "github",
                                         "stripe"),
                         [](const auto& signer) { return signer.param; });

TEST_P(ByNpm, IsAcceptedOnceAndRefusedWithOneByteChanged) {
  const fs::path modules = SLUICE_SOURCE_DIR "/build/npm-signers/node_modules";
  ASSERT_TRUE(fs::exists(modules)) << "./dev test installs the signers";
  // Node looks for packages beside the script.
  fs::create_directory_symlink(modules, files.path() / "node_modules");
  const fs::path script =
      files.write("sign.mjs", read_file(SLUICE_SOURCE_DIR "/tests/signature/npm_signers.mjs"));

  const bool webhook = !GetParam().starts_with("rfc9421");
  const std::string target = webhook ? "/" + GetParam() : "/rfc9421/a%20b?to=ann&n=%2B1";
  const std::string headers = output_of({"node", script, GetParam(), secret, url(target), event});
  const auto send = [&](std::string_view to, std::string_view lines, std::string_view body) {
    Socket client(port);
    return round_trip(
               client,
               fmt::format(
                   "POST {} HTTP/1.1\r\nHost: 127.0.0.1:{}\r\n{}\r\nContent-Length: {}\r\n{}\r\n{}",
                   to, port, json, body.size(), lines, body))
        .status();
  };
  const auto changed = [](std::string text, std::size_t from_end) {
    char& byte = text[text.size() - from_end];
    byte = byte == '0' ? '1' : '0';
    return text;
  };

  EXPECT_EQ(send(target, headers, changed(event, 8)), 401);
  EXPECT_EQ(send(target, changed(headers, 8), event), 401);
  if (!webhook) {
    EXPECT_EQ(send(changed(target, 1), headers, event), 401);
  }
  EXPECT_EQ(upstream.requests().size(), 0);
  EXPECT_EQ(send(target, headers, event), 200) << proxy.err();
  EXPECT_EQ(send(target, headers, event), webhook ? 200 : 401);
  ASSERT_EQ(upstream.requests().size(), 1);
  EXPECT_EQ(upstream.requests()[0].body, event);
}

TEST_F(Signed, TheCurlLineOfEachSchemePasses) {
  for (const char* path :
       {"/rfc9421", "/sha256_params", "/standard_webhooks", "/github", "/stripe"}) {
    const std::string line = sign({"--curl", "--app", "partner", "-H", json, "-d", event, path});
    ASSERT_EQ(run_line(line), "ok") << line << proxy.err();
    EXPECT_EQ(upstream.requests().back().body, event);
  }
}

TEST_F(Signed, OneLineSatisfiesEveryPolicyThatMatches) {
  for (const char* path : {"/rfc9421/inner", "/rfc9421/mixed"}) {
    const std::string line = sign({"--curl", path});
    EXPECT_EQ(run_line(line), "ok") << line << proxy.err();
    EXPECT_THAT(run_line(line), HasSubstr("401"));
  }
}

TEST_F(Signed, TheCurlLineCarriesAnyBody) {
  std::string bytes;
  for (int i = 0; i < 200'000; ++i) bytes += static_cast<char>(i);
  for (const std::string& body : std::vector<std::string>{bytes, "-n\n\\c%s1\n", "@file", ""}) {
    const std::string file = files.write("body", body);
    const std::string line =
        sign({"--curl", "--app", "other", "-X", "PUT", "--data-binary", "@" + file, "/rfc9421"});
    ASSERT_EQ(run_line(line), "ok") << proxy.err();
    EXPECT_TRUE(upstream.requests().back().body == body);
  }
}

TEST_F(Signed, TheCurlLineCarriesAnyUrlMethodAndHeader) {
  EXPECT_EQ(run_line(sign({"--curl", "--app", "other", "-H", "Host: API.example.com", "-H",
                           "X-Note: '`id`'", url("/rfc9421/./订 单?a[0]={x,y}&b='#top")})),
            "ok");
  EXPECT_EQ(upstream.requests().at(0).target(), "/rfc9421/./%E8%AE%A2%20%E5%8D%95?a[0]={x,y}&b='");
  EXPECT_EQ(upstream.requests().at(0).header("X-Note"), "'`id`'");
  EXPECT_EQ(run_line(sign({"--curl", "-d", "b=2", "-d", "c=x+y", "/sha256_params?a=1"})), "ok");
  EXPECT_THAT(run_line(sign({"--curl", "-X", "HEAD", "/sha256_params"})), HasSubstr("200"));
}

TEST_F(Signed, ThePrintedHeadersPassWithTheSameOptions) {
  const std::string headers = sign({"-d", "a=1", "--nonce", "my-own-nonce", "/sha256_params"});
  EXPECT_THAT(
      headers,
      testing::MatchesRegex(
          "appId: partner\ntimestamp: [0-9]{13}\nnonce: my-own-nonce\nsign: [0-9a-f]{64}\n"));
  const std::string file = files.write("headers", headers);
  EXPECT_EQ(output_of({"curl", "-H", "@" + file, "-d", "a=1", url("/sha256_params")}), "ok");
}

TEST_F(Signed, SignSaysWhyItCannot) {
  const auto refusal = [&](std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {SLUICE_COMMAND, "sign", rules});
    ChildProcess process(arguments);
    EXPECT_EQ(process.wait(), 2);
    EXPECT_EQ(process.out(), "");
    return process.err();
  };
  EXPECT_THAT(refusal({"/open"}), HasSubstr("no policy with a signature matches GET"));
  EXPECT_THAT(refusal({"/rfc9421"}), HasSubstr("--app"));
  EXPECT_THAT(refusal({"--app", "nobody", "/rfc9421"}), HasSubstr("no secret for nobody"));
  EXPECT_THAT(refusal({"--app", "other", "/github"}), HasSubstr("admits only partner"));
  EXPECT_THAT(refusal({"/sha256_params?a=1&a=2"}), HasSubstr("a repeated parameter"));
  EXPECT_THAT(refusal({"/sha256_params?a=订"}), HasSubstr("percent-encode"));
  EXPECT_THAT(refusal({"--curl", "-H", "A: b\nC: d", "/github"}), HasSubstr("control character"));
}

}  // namespace
}  // namespace sluice::test
