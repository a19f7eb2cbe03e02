// The bodies of calls to the token service.
#include <array>
#include <stdexcept>

#include "fuzz/target.hpp"
#include "text/ascii.hpp"
#include "tokens/envoy/messages.hpp"
#include "tokens/token_service.hpp"

namespace sluice::fuzz {
namespace {

/// A line with the path, and then the body.
void call_token_service(std::string_view input) {
  static const Rules rules = parse_rules(R"(
token_service: { listen: "127.0.0.1:0", token: 0123456789abcdef }
policies:
  a: { match: /a, limits: [{ key: param.b + ip, count: 1000000, algorithm: token_bucket }] }
  b: { idempotent: { key: request, replay: true }, lock: { key: user, wait: 0s } })");
  static Engine engine = quiet_engine();
  static const auto service =
      (engine.load(rules), server::make_token_service(engine, rules, [](auto...) {}));
  const std::string_view target = detail::take_until(input, '\n');
  const std::array headers{Field{"Authorization", "Bearer 0123456789abcdef"}};
  const HttpRequest request{"POST", target, headers, input, "127.0.0.1"};
  if (service->screen(request)) return;
  service->handle(
      request, [](const HttpReply& reply) { require(reply.status != 500, "bad input is named"); });
}

void read_envoy_message(std::string_view message) {
  try {
    const server::tokens::RateLimitRequest request(message);
    require(request.descriptors.size() <= request.most_descriptors, "descriptors are bounded");
  } catch (const std::invalid_argument& refusal) {
    require(*refusal.what() != '\0', "a refusal names its cause");
  }
}

}  // namespace

std::vector<Target> service_targets() {
  return {{"token_service",
           call_token_service,
           // NOLINTNEXTLINE(bugprone-suspicious-missing-comma): a path, then its body.
           {"/v1/acquire\n"
            R"({"policy":"a","ip":"::1","params":{"b":"1"},"up_to":5})",
            "/v1/admit\n"
            R"({"policy":"b","user":"a","headers":{"A":"b"},"lease_ms":1000})",
            "/v1/admit\n"
            R"({"request":{"method":"POST","target":"/a","peer":"::1","body_base64":"Yj0x"}})",
            "/v1/lock\n"
            R"({"name":"a","values":["b"],"naming":"lock4j","max_hold_ms":9000})",
            "/v1/finish\n"
            R"({"lease":"a","response":{"status":200,"headers":{"A":"b"},"body":"c"}})"}},
          {"envoy",
           read_envoy_message,
           {"\n\001a\022\014\n\006\n\001b\022\001c\032\002\010\002\030\001"}}};
}

}  // namespace sluice::fuzz
