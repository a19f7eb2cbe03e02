#include "http/head.hpp"

#include <algorithm>

#include "text/ascii.hpp"

namespace sluice::server {

bool Head::is_connection_option(std::string_view name) const {
  return std::ranges::any_of(connection_options, [&](std::string_view option) {
    return detail::equals_ignoring_case(option, name);
  });
}

}  // namespace sluice::server
