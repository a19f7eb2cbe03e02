#pragma once

#include <string>
#include <string_view>

namespace sluice::detail {

/// In the standard alphabet, padded.
[[nodiscard]] std::string encode_base64(std::string_view raw);
/// From the standard or the URL alphabet, padded or not. Empty if `text` is neither.
[[nodiscard]] std::string decode_base64(std::string_view text);

}  // namespace sluice::detail
