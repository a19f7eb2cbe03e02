#pragma once

#include <sluice/http.hpp>

namespace sluice {

/// Whether HTTP lets the request be sent twice: its own method is idempotent, and so is each that
/// it names in a header such as `X-HTTP-Method-Override` or in `_method`.
[[nodiscard]] bool is_idempotent(const HttpRequest& request);

}  // namespace sluice
