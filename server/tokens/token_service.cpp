#include "tokens/token_service.hpp"

#include <atomic>
#include <optional>
#include <utility>

#include "proxy/swappable.hpp"
#include "service/bearer.hpp"
#include "tokens/envoy/grpc_server.hpp"
#include "tokens/envoy/rate_limits.hpp"
#include "tokens/json_input.hpp"
#include "tokens/operations.hpp"

namespace sluice::server {
namespace tokens {
namespace {

class RemoteGuards final : public Service {
 public:
  RemoteGuards(Engine& engine, const Rules& rules, LogSink log, const TokenOptions& options)
      : engine_(engine),
        bearer_(rules.token_service.value().token),
        catalogue_(std::make_shared<Catalogue>(engine, rules)),
        max_body_(catalogue_.get()->max_body()),
        leases_(std::make_shared<Leases>(options.clock, options.max_leases)) {
    const auto decide = [this](std::string_view message, const GrpcWarn& warn, GrpcRespond done) {
      should_rate_limit(catalogue_.get(), message, warn, std::move(done));
    };
    if (!rules.token_service->grpc_listen.empty()) {
      grpc_.emplace(GrpcMethod{should_rate_limit_path, decide, &bearer_}, rules, std::move(log),
                    options);
    }
    if (rules.token_service->listen.empty() || !rules.store || rules.store->redis.empty()) return;
    const auto serve = [this](std::string_view path, std::string_view body, Respond respond) {
      if (operation_at(path) != nullptr) handle({.target = path, .body = body}, std::move(respond));
    };
    relay_ = std::make_shared<Relay>(*rules.store, leases_->node(), serve);
  }
  RemoteGuards(const RemoteGuards&) = delete;
  RemoteGuards& operator=(const RemoteGuards&) = delete;
  ~RemoteGuards() override {
    if (relay_) relay_->close();
    leases_->close(catalogue_.get()->unmatched());
  }

  std::optional<HttpReply> screen(const HttpRequest& head) override {
    if (auto refusal = bearer_.screen(head, "token_service.token")) return refusal;
    if (operation_at(head.target) == nullptr) {
      return problem_reply(404,
                           "There is no such call; use /v1/acquire, /v1/admit, /v1/lock, "
                           "/v1/renew, /v1/finish or /v1/release, with no query.");
    }
    if (head.method == "POST") return std::nullopt;
    HttpReply refusal = problem_reply(405, "Every call is a POST with a JSON body.");
    refusal.headers += "Allow: POST\r\n";
    return refusal;
  }

  [[nodiscard]] std::size_t max_body() const override { return max_body_; }

  void handle(const HttpRequest& request, Respond respond) override {
    const std::shared_ptr<const Catalogue> catalogue = catalogue_.get();
    try {
      operation_at(request.target)(
          {request.target, request.body, respond, engine_, *catalogue, leases_, relay_});
    } catch (const BadCall& error) {
      respond(problem_reply(400, error.what()));
    }
  }

  void reload(const Rules& rules) override {
    bearer_.rotate(rules.token_service.value().token);
    catalogue_.set(std::make_shared<Catalogue>(engine_, rules));
    max_body_ = catalogue_.get()->max_body();
    if (grpc_) grpc_->reload(rules);
  }

  void drain() override {
    leases_->drain();
    if (grpc_) grpc_->drain();
  }

 private:
  Engine& engine_;
  Bearer bearer_;
  Swappable<Catalogue> catalogue_;
  std::atomic<std::size_t> max_body_;
  std::shared_ptr<Leases> leases_;
  std::shared_ptr<Relay> relay_;
  /// Last, as its thread uses the rest.
  std::optional<GrpcServer> grpc_;
};

}  // namespace
}  // namespace tokens

std::shared_ptr<Service> make_token_service(Engine& engine, const Rules& rules, LogSink log,
                                            const TokenOptions& options) {
  if (!log) log = [](LogLevel, std::string_view) {};
  return std::make_shared<tokens::RemoteGuards>(engine, rules, std::move(log), options);
}

}  // namespace sluice::server
