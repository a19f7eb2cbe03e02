#include <functional>

#include <sluice/adapters/drogon.hpp>

namespace drogon_snippets {

void send_code(const drogon::HttpRequestPtr& request,
               std::function<void(const drogon::HttpResponsePtr&)>&& respond);

void snippets(sluice::Engine& engine, const sluice::Policy& sms) {
#include "drogon.inc"
}

}  // namespace drogon_snippets
