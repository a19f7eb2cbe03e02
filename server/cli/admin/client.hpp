#pragma once

#include <string_view>

#include <nlohmann/json.hpp>

#include "cli/admin/target.hpp"

namespace sluice::cli {

using Json = nlohmann::json;

/// Calls the admin API, and blocks for its JSON. Throws `UsageError` if it finds fault with the
/// request, and `std::runtime_error` for any other failure. A null body is none.
Json call_admin(const AdminTarget& target, std::string_view method, std::string_view path,
                const Json& body = {});

}  // namespace sluice::cli
