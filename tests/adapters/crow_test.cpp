#include <future>

#include <crow/app.h>
#include <sluice/adapters/crow.hpp>

#include "adapters/host.hpp"

namespace sluice::test {
namespace {

crow::response answer_of(const App& app, const crow::request& request, const Permit& permit) {
  const crow::query_string form = request.get_body_params();
  const char* mobile = request.url_params.get("mobile");
  if (mobile == nullptr) mobile = form.get("mobile");
  const AppReply reply = app({crow::method_name(request.method), request.raw_url, request.body,
                              mobile != nullptr ? mobile : "", permit.fence(), permit.app()});
  crow::response response(reply.status, "application/json", reply.body);
  for (const auto& [name, value] : reply.headers) response.add_header(name, value);
  return response;
}

template <class CrowApp>
class RunningCrow : public Running {
 public:
  explicit RunningCrow(auto&&... middleware) : app(std::move(middleware)...) {}
  ~RunningCrow() override { app.stop(); }

  [[nodiscard]] int port() const override { return app.port(); }

 protected:
  void serve(auto handler) {
    CROW_ROUTE(app, "/<path>")
        .methods(crow::HTTPMethod::Get, crow::HTTPMethod::Post)(std::move(handler));
    app.loglevel(crow::LogLevel::Critical).signal_clear().bindaddr("127.0.0.1").port(0);
    running_ = app.run_async();
    app.wait_for_server_start();
  }

  CrowApp app;

 private:
  std::future<void> running_;
};

struct WithMiddleware final : RunningCrow<crow::App<CrowMiddleware>> {
  explicit WithMiddleware(const Site& site) : RunningCrow(CrowMiddleware(site.checkpoint)) {
    serve([this, handle = site.app](const crow::request& request, const std::string& /*path*/) {
      return answer_of(handle, request, app.get_context<CrowMiddleware>(request).permit());
    });
  }
};

struct WithHandler final : RunningCrow<crow::SimpleApp> {
  explicit WithHandler(const Site& site) {
    serve(crow_handler(
        site.checkpoint,
        [handle = site.app](const crow::request& request, const std::string& /*path*/,
                            const Permit& permit) { return answer_of(handle, request, permit); }));
  }
};

}  // namespace

std::vector<Host> hosts() {
  return {{.name = "middleware",
           .start = start<WithMiddleware>,
           .reads_params = true,
           .blocks_its_loop = true},
          {.name = "declared",
           .start = start<WithHandler>,
           .declares_policy = true,
           .reads_params = true,
           .blocks_its_loop = true}};
}

}  // namespace sluice::test
