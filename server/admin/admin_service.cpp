#include "admin/admin_service.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

#include <fmt/format.h>
#include <sluice/limiter.hpp>

#include "admin/api.hpp"
#include "admin/figures.hpp"
#include "admin/openapi.hpp"
#include "admin/work_queue.hpp"
#include "dashboard/files.hpp"
#include "proxy/failure_log.hpp"
#include "proxy/swappable.hpp"
#include "service/bearer.hpp"
#include "thread/scheduler.hpp"

namespace sluice::server {
namespace admin {
namespace {

constexpr std::string_view guarding_headers =
    "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'\r\n"
    "X-Content-Type-Options: nosniff\r\n"
    "Referrer-Policy: no-referrer\r\n";

/// Past these, a wrong token is answered late. The right one never waits.
const Limit prompt_refusals{.count = 10, .per = std::chrono::minutes(1)};
constexpr detail::Micros refusal_delay = 1'000'000;

HttpReply guarded(HttpReply reply) {
  reply.headers += guarding_headers;
  return reply;
}

HttpReply text_reply(std::string_view type, std::string_view text) {
  return {200, fmt::format("Content-Type: {}\r\nCache-Control: no-cache\r\n", type),
          std::string(text)};
}

std::string_view path_of(const HttpRequest& request) {
  return request.target.substr(0, request.target.find('?'));
}

std::string_view method_of(const HttpRequest& request) {
  return request.method == "HEAD" ? "GET" : request.method;
}

bool is_public(std::string_view path) {
  return path == "/healthz" || path == "/readyz" || path == "/metrics" || dashboard_file(path);
}

/// The 404 or 405 for a request that has no route.
std::optional<HttpReply> misdirected(const HttpRequest& request) {
  const std::string_view path = path_of(request);
  std::vector<std::string_view> methods;
  if (is_public(path) || path == "/api/openapi.yaml") methods.emplace_back("GET");
  for (const Operation& operation : operations()) {
    if (operation.path == path) methods.push_back(operation.method);
  }
  if (std::ranges::count(methods, method_of(request)) > 0) return std::nullopt;
  if (methods.empty()) return problem_reply(404, "There is no such path; see /api/openapi.yaml.");
  HttpReply reply = problem_reply(405, fmt::format("Use {}.", fmt::join(methods, " or ")));
  reply.headers += fmt::format("Allow: {}\r\n", fmt::join(methods, ", "));
  return reply;
}

class AdminService final : public Service {
 public:
  AdminService(const Engine& engine, const Rules& rules, LiveRules& live, LogSink log)
      : api_{engine, live, log},
        rules_(std::make_shared<Rules>(rules)),
        bearer_(rules.admin->token),
        failures_(std::move(log)) {
    live.report_with([this] { return write_report(api_.engine.metrics(), *rules_.get()); });
  }
  AdminService(const AdminService&) = delete;
  AdminService& operator=(const AdminService&) = delete;
  ~AdminService() override { api_.live.report_with(nullptr); }

  std::optional<HttpReply> screen(const HttpRequest& head) override {
    std::optional<HttpReply> refusal = unauthorized(head);
    if (refusal) {
      failures_.report(std::chrono::steady_clock::now().time_since_epoch(), "admin",
                       fmt::format("{} gave a wrong token, or none", head.peer));
      // Only `handle` can answer late.
      if (!refusals_.try_acquire()) return std::nullopt;
    } else {
      refusal = misdirected(head);
      if (!refusal && is_public(path_of(head)) && has_body(head))
        refusal = problem_reply(400, "This path takes no body.");
    }
    return refusal ? std::optional(guarded(std::move(*refusal))) : std::nullopt;
  }

  /// With room for what JSON escapes.
  [[nodiscard]] std::size_t max_body() const override { return 4 * LiveRules::max_policies_bytes; }

  void handle(const HttpRequest& request, Respond send) override {
    Respond respond = [send = std::move(send)](HttpReply reply) {
      send(guarded(std::move(reply)));
    };
    if (const std::optional<HttpReply> refusal = unauthorized(request)) {
      delays_.at(delays_.now() + refusal_delay, [respond, reply = *refusal] { respond(reply); });
    } else if (std::optional<HttpReply> reply = answer_at_once(request)) {
      respond(std::move(*reply));
    } else if (!start(request, respond)) {
      respond(problem_reply(503, "Too much work is waiting; try again shortly."));
    }
  }

  void reload(const Rules& rules) override {
    bearer_.rotate(rules.admin->token);
    rules_.set(std::make_shared<Rules>(rules));
  }

  void drain() override { api_.draining = true; }

 private:
  static bool has_body(const HttpRequest& head) {
    return std::ranges::any_of(head.headers, [](const Field& header) {
      return detail::equals_ignoring_case(header.name, "Transfer-Encoding") ||
             (detail::equals_ignoring_case(header.name, "Content-Length") && header.value != "0");
    });
  }

  [[nodiscard]] std::optional<HttpReply> unauthorized(const HttpRequest& head) const {
    return is_public(path_of(head)) ? std::nullopt : bearer_.screen(head, "admin.token");
  }

  [[nodiscard]] std::optional<HttpReply> answer_at_once(const HttpRequest& request) const {
    const std::string_view path = path_of(request);
    if (path == "/readyz" && api_.draining) return problem_reply(503, "This node is stopping.");
    if (path == "/healthz" || path == "/readyz") return text_reply("text/plain", "ok\n");
    if (path == "/api/openapi.yaml") return text_reply("application/yaml", openapi_text());
    if (const auto file = dashboard_file(path)) return text_reply(file->content_type, file->bytes);
    return misdirected(request);
  }

  /// False if too much work waits.
  bool start(const HttpRequest& request, const Respond& respond) {
    if (path_of(request) == "/metrics") {
      return scrapes_.offer([this, respond] {
        respond(text_reply(prometheus_content_type, prometheus_text(api_.engine.metrics())));
      });
    }
    const Operation& operation = *std::ranges::find_if(operations(), [&](const Operation& known) {
      return known.path == path_of(request) && known.method == method_of(request);
    });
    return work_.offer(
        [this, &operation, respond, body = std::string(request.body),
         peer = std::string(request.peer)] { respond(perform(operation, api_, body, peer)); });
  }

  Api api_;
  Swappable<Rules> rules_;
  Bearer bearer_;
  Limiter refusals_{prompt_refusals};
  FailureLog failures_;
  detail::Scheduler delays_{nullptr};
  /// Anybody may scrape, so that has a thread of its own and keeps no operator waiting.
  WorkQueue scrapes_{1};
  WorkQueue work_{4};
};

}  // namespace
}  // namespace admin

std::shared_ptr<Service> make_admin_service(const Engine& engine, const Rules& rules,
                                            LiveRules& live, LogSink log) {
  return std::make_shared<admin::AdminService>(engine, rules, live, std::move(log));
}

}  // namespace sluice::server
