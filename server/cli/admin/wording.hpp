#pragma once

#include <string>
#include <vector>

#include "cli/admin/client.hpp"

// The admin API's JSON, for people.
namespace sluice::cli {

/// Milliseconds in their two largest units, such as "1h 5m"; "-" for null.
[[nodiscard]] std::string span_text(const Json& milliseconds);
/// Such as "2025-03-01 14:05:09Z".
[[nodiscard]] std::string date_text(const Json& milliseconds);
/// A string itself, "-" for null, and any other value as JSON.
[[nodiscard]] std::string plain_text(const Json& value);

using Row = std::vector<std::string>;
/// Prints the heading and the rows in columns, with no control character.
void print_table(const Row& heading, std::vector<Row> rows);
/// In ASCII, so that it cannot steer a terminal either.
void print_json(const Json& value);

}  // namespace sluice::cli
