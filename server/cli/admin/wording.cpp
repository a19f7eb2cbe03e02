#include "cli/admin/wording.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include <fmt/chrono.h>
#include <fmt/format.h>

#include "text/printable.hpp"

namespace sluice::cli {

std::string span_text(const Json& milliseconds) {
  if (milliseconds.is_null()) return "-";
  constexpr auto units = std::to_array<std::pair<std::int64_t, char>>(
      {{86400, 'd'}, {3600, 'h'}, {60, 'm'}, {1, 's'}});
  const std::int64_t seconds = (milliseconds.get<std::int64_t>() + 999) / 1000;
  for (std::size_t i = 0; i + 1 < units.size(); ++i) {
    const auto [size, name] = units[i];
    if (seconds < size) continue;
    const std::int64_t rest = seconds % size / units[i + 1].first;
    return fmt::format("{}{}", seconds / size, name) +
           (rest > 0 ? fmt::format(" {}{}", rest, units[i + 1].second) : "");
  }
  return fmt::format("{}s", seconds);
}

std::string date_text(const Json& milliseconds) {
  return fmt::format("{:%F %T}Z", fmt::gmtime(milliseconds.get<std::time_t>() / 1000));
}

std::string plain_text(const Json& value) {
  return value.is_string() ? value.get<std::string>() : value.is_null() ? "-" : value.dump();
}

void print_table(const Row& heading, std::vector<Row> rows) {
  rows.insert(rows.begin(), heading);
  std::vector<std::size_t> widths(heading.size());
  for (Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      row[i] = detail::printable(row[i]);
      widths[i] = std::max(widths[i], row[i].size());
    }
  }
  for (const Row& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) line += fmt::format("{:{}}  ", row[i], widths[i]);
    fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

void print_json(const Json& value) { fmt::print("{}\n", value.dump(2, ' ', true)); }

}  // namespace sluice::cli
