#pragma once

#include <optional>
#include <string_view>

namespace sluice::server {

/// Both views last as long as the program.
struct DashboardFile {
  std::string_view content_type;
  std::string_view bytes;
};

/// The embedded file at a URL's path, without its query. "/" is the page, and "/chart.js" is
/// Chart.js, with its licence notice, as a classic script that defines `Chart`.
[[nodiscard]] std::optional<DashboardFile> dashboard_file(std::string_view path);

}  // namespace sluice::server
