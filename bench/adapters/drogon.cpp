#include <sluice/adapters/drogon.hpp>

#include "adapters/comparison.hpp"

namespace bench {
namespace {

void handle(drogon::MiddlewareCallback&& respond) {
  const auto response =
      drogon::HttpResponse::newHttpResponse(drogon::k200OK, drogon::CT_APPLICATION_JSON);
  response->setBody("{}");
  respond(response);
}

/// Only Drogon's server can give a request its peer, so all of these come from one address.
Figures measure(const Options& options) {
  Comparison comparison(options);
  sluice::DrogonMiddleware middleware("limit", comparison.checkpoint());
  const auto side = [&](auto handler, std::size_t added) {
    return [handler, added] {
      // A new one each time, as the adapter adds to it.
      const drogon::HttpRequestPtr request = drogon::HttpRequest::newHttpRequest();
      request->setMethod(drogon::Post);
      request->setPath(order_path);
      request->setBody(order_body);
      for (const auto& [name, value] : order_headers) request->addHeader(name, value);
      bool is_right = false;
      handler(request, [&](const drogon::HttpResponsePtr& response) {
        is_right = response->body() == "{}" && response->headers().size() == added;
      });
      return is_right;
    };
  };
  const auto bare = [](const auto& /*request*/, auto respond) { handle(respond); };
  const auto guarded = [&](const auto& request, auto respond) {
    middleware.invoke(request, handle, respond);
  };
  return comparison.run(side(bare, 0), side(guarded, quota_headers));
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run_program(argc, argv, bench::measure); }
