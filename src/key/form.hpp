#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <sluice/http.hpp>

namespace sluice::detail {

/// What follows the `?` of a request's target.
constexpr std::string_view query_of(std::string_view target) {
  const std::size_t mark = target.find('?');
  return mark == std::string_view::npos ? std::string_view() : target.substr(mark + 1);
}

/// Every decoded value that some framework could give the parameter `name`, in any letter case,
/// from the query or from a form or multipart body. Refuses nothing: a malformed body yields what
/// precedes the fault.
[[nodiscard]] std::vector<std::string> form_values(const HttpRequest& request,
                                                   std::string_view name);

}  // namespace sluice::detail
