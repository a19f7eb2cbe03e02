// What the pipeline reads of a request.
#include <algorithm>
#include <array>

#include "fuzz/target.hpp"
#include "text/ascii.hpp"

namespace sluice::fuzz {
namespace {

using detail::take_until;

/// Every key is short, and is text that Redis and a log can hold.
Explanation explain(const Engine& engine, const HttpRequest& request) {
  Explanation explanation = engine.route(request).explain(request);
  for (const Explanation::Match& match : explanation.matches) {
    for (const Explanation::Key& key : match.keys) {
      require(key.value.size() < 512, "a key is short");
      require(std::ranges::all_of(key.value, [](char c) { return c > ' ' && c < '{'; }),
              "a key is plain");
    }
  }
  return explanation;
}

void read_path(std::string_view target) {
  static const Engine engine = engine_for(R"(policies:
  site: { match: /**, limits: [{ key: route }] }
  login: { match: [POST /api/login, /登录] }
  user: { match: "/users/{id}/a/**", limits: [{ key: path.id }] })");
  const Explanation read = explain(engine, {.method = "POST", .target = target, .peer = "::1"});
  require(read.rejection || !read.matches.empty(), "no path escapes /**");
}

void read_forwarded(std::string_view claims) {
  static const std::string rules =
      "trusted_proxies: [127.0.0.1, '2001:db8::/32']\n"
      "policies: { a: { match: /, deny: [10.0.0.0/8], limits: [{ key: ip }] } }\n";
  static const Engine listed = engine_for(rules);
  static const Engine standard = engine_for(rules + "client_ip_header: Forwarded");
  const auto client = [](const Engine& engine, std::string_view name, const std::string& value) {
    const std::array headers{Field{name, value}};
    return explain(engine, {"GET", "/", headers, "", "127.0.0.1"}).client_address;
  };
  const std::string sent(claims);
  (void)client(listed, "X-Forwarded-For", sent);
  (void)client(standard, "Forwarded", sent);
  require(client(listed, "X-Forwarded-For", sent + ", 203.0.113.5") == "203.0.113.5" &&
              client(standard, "Forwarded", sent + ", for=203.0.113.5") == "203.0.113.5",
          "a client cannot overrule the address that the proxy adds");
}

/// A line each for the type and the query, and then the body.
void read_parameters(std::string_view input) {
  static const Engine engine = engine_for(R"(
phone_country: 86
policies:
  a: { match: POST /, limits: [{ key: phone(param.mobile) }, { key: param.user.email }, { key: request }] }
  b: { match: DELETE /, limits: [{ key: exact(param.items.0) + cookie.id }] })");
  const std::string_view type = take_until(input, '\n');
  const std::string target = "/?" + std::string(take_until(input, '\n'));
  const std::array headers{Field{"Content-Type", type}, Field{"Cookie", target}};
  (void)explain(engine, {"POST", target, headers, input, "127.0.0.1"});
}

/// Header lines, a blank line, and the body.
void read_signature(std::string_view input) {
  static const Engine engine = engine_for(R"(
apps: { a: { secrets: [c2VjcmV0IHRoYXQgbm8gc2VlZCB3YXMgc2lnbmVkIHdpdGg=] } }
policies:
  a: { match: /a, signature: { scheme: rfc9421 } }
  b: { match: /b, signature: { scheme: sha256_params } }
  c: { match: /c, signature: { scheme: standard_webhooks, app: a } }
  d: { match: /d, signature: { scheme: github, app: a } }
  e: { match: /e, signature: { scheme: stripe, app: a } })");
  std::vector<Field> headers;
  for (std::string_view line; !(line = take_until(input, '\n')).empty();) {
    const std::string_view name = take_until(line, ':');
    headers.push_back({name, line});
  }
  for (const char* target : {"/a?b=1", "/b?b=1", "/c", "/d", "/e"}) {
    const HttpRequest request{"POST", target, headers, input, "127.0.0.1"};
    require(!engine.route(request).admit(request), "nothing passes without the secret");
  }
}

void read_token(std::string_view token) {
  static const Engine engine = engine_for(R"(
user: { jwt: { secret: a secret that no seed was signed with } }
policies: { a: { match: /, limits: [{ key: user or ip }] } })");
  const std::array headers{Field{"Authorization", token}};
  const Explanation read = explain(engine, {"GET", "/", headers, "", "127.0.0.1"});
  require(read.rejection || read.matches.at(0).keys.at(0).value == "ip=127.0.0.1",
          "no token names a user without the secret");
}

}  // namespace

std::vector<Target> request_targets() {
  const std::string hex(64, 'a');
  const std::string base64 = std::string(43, 'A') + "=";
  return {
      {"path",
       read_path,
       {"/api/x/..;/%6Cogin.json?_method=PUT", "http://a//users/%E5%BC%A0;b/a\\./c",
        "/%25e7%99%bb录/"}},
      {"forwarded",
       read_forwarded,
       {"10.0.0.1:80, [2001:db8::1]:80, unknown, ::ffff:1.2.3.4",
        R"(for="[2001:db8::1]:80";proto=https, For=_a;by="\"")"}},
      {"parameters",
       read_parameters,
       {"application/json\n\n"
        R"({"mobile":1.38e10,"user":{"email":"Ａ\u00df"},"items":[7]})",
        "application/x-www-form-urlencoded; "
        "charset=gbk\nmobile=%2B86+138\nuser[email]=a&_method=DELETE",
        "multipart/form-data; boundary=b\n; id=\"1\"\n--b\r\nContent-Disposition: form-data; "
        "name=\"user\"\r\n"
        "Content-Type: text/plain\r\n\r\n{\"email\":\"a\"}\r\n--b--\r\n"}},
      {"signature",
       read_signature,
       {"Host:a\nContent-Digest:sha-256=:" + base64 + ":\nSignature:s=:" + base64 +
            ":\nSignature-Input:" +
            R"(s=("@method" "@target-uri" "content-digest");created=0;expires=9;keyid="a";nonce="n")"
            "\n\n{}",
        "appId:a\ntimestamp:0\nnonce:0123456789\nsign:" + hex +
            "\nContent-Type:application/x-www-form-urlencoded\n\na=%31&B",
        "webhook-id:a\nwebhook-timestamp:0\nwebhook-signature:v1," + base64 +
            "\nStripe-Signature:t=0,v1=" + hex + "\nX-Hub-Signature-256:sha256=" + hex +
            "\n\n"
            R"({"id":"evt_1"})"}},
      {"token",
       read_token,
       {"Bearer eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhIiwiZXhwIjo5fQ." + std::string(43, 'A'),
        "eyJhbGciOiJub25lIn0.eyJzdWIiOjF9."}}};
}

}  // namespace sluice::fuzz
