#include <iterator>
#include <utility>

#include <sluice/adapters/beast.hpp>

#include "adapters/comparison.hpp"

namespace bench {
namespace {

namespace http = boost::beast::http;

sluice::BeastResponse handle(const sluice::BeastRequest& request) {
  sluice::BeastResponse response(http::status::ok, request.version(), "{}");
  response.set(http::field::content_type, "application/json");
  return response;
}

bool is_right(const sluice::BeastResponse& response, std::size_t added) {
  return response.body() == "{}" &&
         std::cmp_equal(std::distance(response.begin(), response.end()), 1 + added);
}

/// The blocking steps. A `BeastHandler` adds its coroutine, and keeps the permit refundable.
Figures measure(const Options& options) {
  Comparison comparison(options);
  sluice::BeastRequest request(http::verb::post, order_path, 11, order_body);
  for (const auto& [name, value] : order_headers) request.set(name, value);
  const auto guarded = [&] {
    sluice::BeastPassage passage(comparison.checkpoint(), request, comparison.next_peer());
    if (!passage.admit()) return false;
    sluice::BeastResponse response = handle(request);
    passage.finish(response);
    return is_right(response, quota_headers);
  };
  return comparison.run([&] { return is_right(handle(request), 0); }, guarded);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run_program(argc, argv, bench::measure); }
