// The bodies of calls to the admin API.
#include <algorithm>
#include <string>

#include "admin/api.hpp"
#include "fuzz/target.hpp"
#include "live/rule_keeper.hpp"
#include "support/temp_dir.hpp"
#include "text/ascii.hpp"

namespace sluice::fuzz {
namespace {

constexpr std::string_view administered_rules = R"(listen: 127.0.0.1:0
upstream: http://127.0.0.1:1
trusted_proxies: []
phone_country: 86
store: { file: false }
admin: { listen: "127.0.0.1:0", token: &token never-shown-0123456789 }
policies:
  a:
    match: /a
    deny: [192.0.2.0/24]
    idempotent: { key: header.Key }
    lock: { key: param.sku }
    limits:
      - { key: phone(param.mobile), count: 1, ban: 1m }
      - { key: ip + cookie.id, algorithm: token_bucket }
      - { key: global }
)";

/// A line with the path, and then the body. Each call has a node of its own, which opens no port.
void call_admin_api(std::string_view input) {
  namespace admin = server::admin;
  const std::string_view path = detail::take_until(input, '\n');
  const auto known = admin::operations();
  const auto operation = std::ranges::find_if(known, [&](const admin::Operation& each) {
    return each.path == path && each.method != "GET";
  });
  if (operation == known.end()) return;

  const test::TempDir files;
  const LogSink log = [](LogLevel, std::string_view line) {
    require(line.find('\n') == std::string_view::npos, "a line of the log stays one line");
  };
  Engine engine = quiet_engine();
  server::RuleKeeper keeper(engine, files.write("rules.yaml", administered_rules), log);
  keeper.start([](const Rules&) { return [](const Rules&) { return [] {}; }; });
  std::string body(input);
  if (const std::size_t at = body.find("$VERSION"); at != std::string::npos)
    body.replace(at, 8, keeper.in_force().revision.version);

  const HttpReply reply = admin::perform(*operation, {engine, keeper, log}, body, "127.0.0.1");
  require(reply.status != 500, "bad input is named");
  require(admin::Json::accept(reply.body), "a reply is JSON");
  require(reply.body.find("never-shown") == std::string::npos ||
              body.find("never-shown") != std::string::npos,
          "no reply shows the token");
}

}  // namespace

std::vector<Target> admin_targets() {
  return {{"admin_api",
           call_admin_api,
           // NOLINTNEXTLINE(bugprone-suspicious-missing-comma): a path, then its body.
           {"/api/callers/inspect\n"
            R"({"fields":{"mobile":"138 0000 0000","header.Key":"k","param.sku":"7"}})",
            "/api/callers/reset\n"
            R"({"fields":{"ip":"::1"},"policy":"a","related":true,"shared":true})",
            "/api/callers/ban\n"
            R"({"fields":{"ip":"192.0.2.1","cookie.id":"#0123"},"duration":"1h30m"})",
            "/api/locks/release\n"
            R"({"key":"lock:a:7","holding":"1"})",
            "/api/rules/check\n"
            R"({"policies":"b:\n  match: /b\n  limits: [{ key: ip, message: *token }]\n"})",
            "/api/rules\n"
            R"({"policies":"b: &b { match: /b }\nc: *b","expected_version":"$VERSION","note":"n"})",
            "/api/rules/rollback\n"
            R"({"version":"0123456789ab","expected_version":"$VERSION"})"}}};
}

}  // namespace sluice::fuzz
