#include <crow.h>
#include <sluice/adapters/crow.hpp>

namespace crow_snippets {

crow::response send_code(const crow::request& request);

void snippets(sluice::Engine& engine, const sluice::Policy& sms) {
#include "crow.inc"
}

}  // namespace crow_snippets
