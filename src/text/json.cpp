#include "text/json.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

namespace sluice::detail {

void append_json_text(std::string& out, std::string_view text) {
  const auto is_plain = [](unsigned char c) {
    return c >= ' ' && c <= '~' && c != '"' && c != '\\';
  };
  if (std::ranges::all_of(text, is_plain)) {
    out += text;
    return;
  }
  const std::string quoted =
      nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  out.append(quoted, 1, quoted.size() - 2);
}

bool is_json(std::string_view text) { return nlohmann::json::accept(text); }

}  // namespace sluice::detail
