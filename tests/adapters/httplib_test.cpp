#include <thread>

#include <gtest/gtest.h>
#include <sluice/adapters/httplib.hpp>

#include "adapters/host.hpp"
#include "support/wait_until.hpp"

namespace sluice::test {
namespace {

class RunningHttplib final : public Running {
 public:
  explicit RunningHttplib(const std::function<void(httplib::Server&)>& add_routes) {
    server_.new_task_queue = [] { return new httplib::ThreadPool(2); };
    server_.set_tcp_nodelay(true);
    add_routes(server_);
    port_ = server_.bind_to_any_port("127.0.0.1");
    thread_ = std::jthread([this] { server_.listen_after_bind(); });
    EXPECT_TRUE(wait_until([&] { return server_.is_running(); }));
  }
  ~RunningHttplib() override { server_.stop(); }

  [[nodiscard]] int port() const override { return port_; }

 private:
  httplib::Server server_;
  int port_ = 0;
  std::jthread thread_;
};

std::unique_ptr<Running> start_httplib(const Site& site) {
  const auto handler = [app = site.app](const httplib::Request& request,
                                        httplib::Response& response, const Permit& permit) {
    const AppReply reply = app({request.method, request.target, request.body,
                                request.get_param_value("mobile"), permit.fence(), permit.app()});
    if (reply.status != 200) response.status = reply.status;
    for (const auto& [name, value] : reply.headers) response.set_header(name, value);
    response.set_content(reply.body, "application/json");
  };
  return std::make_unique<RunningHttplib>([&](httplib::Server& server) {
    HttplibRoutes(server, site.checkpoint)
        .Get(".*", handler)
        .Post(".*", handler)
        .Options(".*", handler);
  });
}

TEST(Httplib, AHandlerThatStreamsIsLimitedUnlessARuleNeedsItsBody) {
  Engine engine;
  const auto upload = [](const httplib::Request& /*request*/, httplib::Response& response,
                         const httplib::ContentReader& reader) {
    reader([&](const char* data, std::size_t size) {
      return !response.body.append(data, size).empty();
    });
  };
  const RunningHttplib server([&](httplib::Server& routes) {
    routes.Post("/by-address", httplib_handler({engine, "a", {.limits = {{.count = 1}}}}, upload));
    routes.Post("/by-body",
                httplib_handler({engine, "b", {.limits = {{.key = "param.id"}}}}, upload));
  });
  Socket socket(server.port());
  EXPECT_EQ(round_trip(socket, request_text("POST /by-address", "", "id=1")).body, "id=1");
  EXPECT_EQ(round_trip(socket, request_text("POST /by-address", "", "id=1")).status(), 429);
  EXPECT_EQ(round_trip(socket, request_text("POST /by-body", "", "id=1")).status(), 415);
}

TEST(Httplib, ARefusalKeepsTheDefaultHeadersAndAnExceptionReachesItsHandler) {
  Engine engine;
  const RunningHttplib server([&](httplib::Server& routes) {
    routes.set_default_headers({{"X-Frame-Options", "DENY"}, {"Cache-Control", "max-age=60"}});
    routes.set_exception_handler([](const auto& /*request*/, httplib::Response& response,
                                    const auto& /*exception*/) { response.status = 502; });
    routes.Get("/", httplib_handler({engine, "p", {.limits = {{.count = 1}}}},
                                    [](const httplib::Request&, httplib::Response&) {
                                      throw std::runtime_error("a bug");
                                    }));
  });
  const HttpMessage thrown = fetch(server.port(), "GET /");
  EXPECT_EQ(thrown.status(), 502);
  EXPECT_EQ(thrown.header("RateLimit-Remaining"), "0");
  const HttpMessage refused = fetch(server.port(), "GET /");
  EXPECT_EQ(refused.header("X-Frame-Options"), "DENY");
  EXPECT_EQ(refused.header("Cache-Control"), "no-store");
}

}  // namespace

std::vector<Host> hosts() {
  return {
      {.name = "rule_file", .start = start_httplib, .reads_params = true},
      {.name = "declared", .start = start_httplib, .declares_policy = true, .reads_params = true}};
}

}  // namespace sluice::test
