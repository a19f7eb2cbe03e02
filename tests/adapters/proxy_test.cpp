// The host that the adapters must agree with.
#include <optional>

#include "adapters/host.hpp"
#include "proxy/server.hpp"
#include "support/test_upstream.hpp"

namespace sluice::test {
namespace {

std::string answer_of(const App& app, const HttpMessage& request) {
  const std::string method = request.head.substr(0, request.head.find(' '));
  try {
    const AppReply reply = app({.method = method,
                                .target = request.target(),
                                .body = request.body,
                                .fence = std::stoll(request.header("Sluice-Fence").value_or("0")),
                                .app = request.header("Sluice-App").value_or("")});
    std::string headers = "Content-Type: application/json\r\n";
    for (const auto& [name, value] : reply.headers)
      headers.append(name).append(": ").append(value).append("\r\n");
    return reply_text(reply.status, reply.body, headers);
  } catch (const std::runtime_error&) {
    return reply_text(500);
  }
}

class RunningProxy final : public Running {
 public:
  explicit RunningProxy(const Site& site)
      : upstream_(
            [app = site.app](const HttpMessage& request) { return answer_of(app, request); }) {
    Rules rules = site.rules;
    rules.listen = "127.0.0.1:0";
    rules.upstream = Upstream{.url = upstream_.url()};
    if (!rules.trusted_proxies) rules.trusted_proxies.emplace();
    shared_engine().load(rules);
    server_.emplace(shared_engine(), rules, server::ServerOptions{.threads = 1});
  }

  [[nodiscard]] int port() const override { return server_->address().port; }

 private:
  TestUpstream upstream_;
  std::optional<server::Server> server_;
};

}  // namespace

std::vector<Host> hosts() { return {{.name = "proxy", .start = start<RunningProxy>}}; }

}  // namespace sluice::test
