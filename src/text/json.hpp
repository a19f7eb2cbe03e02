#pragma once

#include <string>
#include <string_view>

namespace sluice::detail {

/// Appends `text` as the inside of a JSON string. Bytes that are not UTF-8 become U+FFFD.
void append_json_text(std::string& out, std::string_view text);

[[nodiscard]] bool is_json(std::string_view text);

}  // namespace sluice::detail
