// Run it as: example_drogon examples/adapters/rules.yaml 8080
//   curl -i -d mobile=13800000000 localhost:8080/sms
//   curl -i -d sku=7 localhost:8080/orders
#include <chrono>
#include <cstdint>
#include <functional>
#include <string>

#include <sluice/adapters/drogon.hpp>

#include "program.hpp"

namespace {

using namespace std::chrono_literals;
using Respond = std::function<void(const drogon::HttpResponsePtr&)>;

drogon::HttpResponsePtr text(const std::string& line) {
  auto response = drogon::HttpResponse::newHttpResponse(drogon::k200OK, drogon::CT_TEXT_PLAIN);
  response->setBody(line + "\n");
  return response;
}

void send_code(const drogon::HttpRequestPtr& request, Respond&& respond) {
  respond(text("sent to " + request->getParameter("mobile")));
}

void order(const drogon::HttpRequestPtr& request, Respond&& respond) {
  respond(text("ordered at fence " + std::to_string(sluice::permit_of(request)->fence())));
}

void serve(sluice::Engine& engine, int port) {
  drogon::HttpAppFramework& app = drogon::app();

  // Every route under the rule file.
  sluice::protect(app, engine);
  app.registerHandler("/orders", &order, {drogon::Post});

  // A policy beside its handler.
  const sluice::Policy sms{.limits = {{.key = "phone(param.mobile)", .count = 1, .per = 1min}}};
  app.registerHandler("/sms", &send_code,
                      {drogon::Post, sluice::drogon_middleware({engine, "sms", sms})});

  app.addListener("127.0.0.1", static_cast<std::uint16_t>(port)).run();
}

}  // namespace

int main(int argc, char** argv) { return run_example(argc, argv, serve); }
