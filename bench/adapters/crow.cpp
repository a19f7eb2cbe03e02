#include <sluice/adapters/crow.hpp>

#include "adapters/comparison.hpp"

namespace bench {
namespace {

crow::response handle(const crow::request& /*request*/) {
  crow::response response("{}");
  response.add_header("Content-Type", "application/json");
  return response;
}

Figures measure(const Options& options) {
  Comparison comparison(options);
  crow::request request;
  request.method = crow::HTTPMethod::Post;
  request.raw_url = order_path;
  request.body = order_body;
  for (const auto& [name, value] : order_headers) request.add_header(name, value);

  const auto side = [&](auto handler, std::size_t added) {
    return [&, handler, added] {
      request.remote_ip_address = comparison.next_peer();
      crow::response response;
      handler(request, response);
      return response.body == "{}" && response.headers.size() == 1 + added;
    };
  };
  const auto bare = [](const crow::request& given, crow::response& response) {
    response = handle(given);
    response.end();
  };
  return comparison.run(side(bare, 0),
                        side(sluice::crow_handler(comparison.checkpoint(), handle), quota_headers));
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run_program(argc, argv, bench::measure); }
