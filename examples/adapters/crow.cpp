// Run it as: example_crow examples/adapters/rules.yaml 8080
//   curl -i -d mobile=13800000000 localhost:8080/sms
//   curl -i -d sku=7 localhost:8080/orders
#include <chrono>
#include <cstdint>
#include <string>

#include <crow/app.h>
#include <sluice/adapters/crow.hpp>

#include "program.hpp"

namespace {

using namespace std::chrono_literals;

std::string send_code(const crow::request& request) { return "sent for " + request.body + "\n"; }

void serve(sluice::Engine& engine, int port) {
  // Every route under the rule file.
  crow::App<sluice::CrowMiddleware> app(sluice::CrowMiddleware{engine});
  CROW_ROUTE(app, "/orders").methods(crow::HTTPMethod::Post)([&app](const crow::request& request) {
    const sluice::Permit& permit = app.get_context<sluice::CrowMiddleware>(request).permit();
    return "ordered at fence " + std::to_string(permit.fence()) + "\n";
  });

  // A policy beside its handler.
  const sluice::Policy sms{.limits = {{.key = "phone(param.mobile)", .count = 1, .per = 1min}}};
  CROW_ROUTE(app, "/sms")
      .methods(crow::HTTPMethod::Post)(sluice::crow_handler({engine, "sms", sms}, send_code));

  app.bindaddr("127.0.0.1").port(static_cast<std::uint16_t>(port)).multithreaded().run();
}

}  // namespace

int main(int argc, char** argv) { return run_example(argc, argv, serve); }
