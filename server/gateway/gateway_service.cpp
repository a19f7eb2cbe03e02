#include "gateway/gateway_service.hpp"

#include <atomic>
#include <chrono>
#include <cstdint>
#include <utility>

#include "gateway/original_request.hpp"
#include "gateway/packed_reply.hpp"
#include "key/headers.hpp"
#include "proxy/failure_log.hpp"

namespace sluice::server {
namespace {

constexpr std::string_view nginx_refusal_path = "/refusal";

/// What an answer needs once the request has gone.
struct Question {
  Route route;
  std::string origin;
  GatewayKind kind;
  Service::Respond respond;

  void answer(const Permit& permit) const {
    if (!permit) {
      HttpReply refusal = route.refusal(permit, origin);
      return respond(kind == GatewayKind::nginx ? pack_for_nginx(refusal) : std::move(refusal));
    }
    HttpReply consent{.status = 200};
    route.append_quota_headers(permit, origin, consent.headers);
    append_permit_headers(permit, consent.headers);
    respond(std::move(consent));
  }
};

class GatewayService final : public Service {
 public:
  GatewayService(const Engine& engine, const Rules& rules, LogSink log)
      : engine_(engine), failures_(log ? std::move(log) : [](auto...) {}) {
    reload(rules);
  }

  [[nodiscard]] std::size_t max_body() const override { return max_body_; }

  void reload(const Rules& rules) override {
    kind_ = rules.gateway.value().kind.value();
    forwards_body_ = rules.gateway->forwards_body;
    max_body_ = rules.max_body;
  }

  void handle(const HttpRequest& asked, Respond respond) override {
    const GatewayKind kind = kind_;
    const bool unpacks = kind == GatewayKind::nginx && asked.target == nginx_refusal_path;
    const OriginalRequest original(asked, kind, forwards_body_);
    const HttpRequest& request = unpacks || !original.fault().empty() ? asked : original.request();
    Route route = engine_.route(request);
    // Anyone else could spend any caller's quota.
    if (!route.from_trusted_proxy())
      return respond(misuse("the gateway's address must be in trusted_proxies"));
    if (unpacks) return respond(unpack_for_nginx(asked));
    if (!original.fault().empty()) return respond(misuse(original.fault()));

    std::optional<Rejection> too_large =
        original.is_whole() ? std::nullopt : route.check_body_size(SIZE_MAX);
    const auto question = std::make_shared<Question>(
        Question{std::move(route), std::string(detail::find_header(request.headers, "Origin").text),
                 kind, std::move(respond)});
    if (too_large) return question->answer(Permit(std::move(*too_large)));
    question->route.admit(request, [question](const Permit& permit) { question->answer(permit); });
  }

 private:
  /// Every gateway refuses the request on a 500.
  HttpReply misuse(std::string_view remedy) {
    failures_.report(std::chrono::steady_clock::now().time_since_epoch(), "cannot decide", remedy);
    return problem_reply(500, "The gateway is not set up for Sluice, whose log has the cause.");
  }

  const Engine& engine_;
  FailureLog failures_;
  std::atomic<GatewayKind> kind_;
  std::atomic<bool> forwards_body_;
  std::atomic<std::size_t> max_body_;
};

}  // namespace

std::shared_ptr<Service> make_gateway_service(const Engine& engine, const Rules& rules,
                                              LogSink log) {
  return std::make_shared<GatewayService>(engine, rules, std::move(log));
}

}  // namespace sluice::server
