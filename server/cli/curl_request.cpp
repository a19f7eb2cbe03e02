#include "cli/curl_request.hpp"

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <system_error>

#include <fmt/format.h>

#include "text/ascii.hpp"
#include "text/file.hpp"
#include "text/header_value.hpp"

namespace sluice::cli {
namespace {

/// Past any `max_body`, so that a longer file is still seen to be too large.
constexpr std::size_t max_file_bytes = (std::size_t{1} << 30) + 1;

std::string read_data_file(const std::string& name) {
  try {
    return detail::read_file(name == "-" ? "/dev/stdin" : name, max_file_bytes);
  } catch (const std::system_error& error) {
    throw UsageError(
        fmt::format("cannot read the body from {} ({})", name, error.code().message()));
  }
}

std::string body_of(const RequestArguments& arguments) {
  const bool binary = !arguments.binary_data.empty();
  std::vector<std::string> pieces = binary ? arguments.binary_data : arguments.data;
  for (std::string& piece : pieces) {
    if (!piece.starts_with('@')) continue;
    piece = read_data_file(piece.substr(1));
    if (!binary) std::erase_if(piece, [](char c) { return c == '\r' || c == '\n'; });
  }
  return fmt::format("{}", fmt::join(pieces, "&"));
}

/// `defaults`, but for those that `lines` name, and then `lines`. As in curl, "Name:" only removes
/// a header, and "Name;" sends an empty one.
std::vector<Field> headers_of(const std::vector<std::string>& lines, std::vector<Field> defaults) {
  std::vector<Field> given;
  for (const std::string_view line : lines) {
    const std::size_t mark = line.find_first_of(":;");
    const std::string_view name = line.substr(0, mark);
    if (mark == std::string_view::npos || !detail::is_http_token(name)) {
      throw UsageError("a header lacks its name or its colon; write -H 'Name: value'");
    }
    std::erase_if(defaults, [&](const Field& field) {
      return detail::equals_ignoring_case(field.name, name);
    });
    const std::string_view value = detail::trim_blanks(line.substr(mark + 1));
    if (!value.empty() || line[mark] == ';') given.push_back({name, value});
  }
  defaults.insert(defaults.end(), given.begin(), given.end());
  return defaults;
}

void check(const RequestArguments& arguments) {
  if (!arguments.method.empty() && !detail::is_http_token(arguments.method)) {
    throw UsageError(
        fmt::format("-X '{}' is not a method; give one such as POST", arguments.method));
  }
  const std::string& target = arguments.target;
  if (!target.starts_with('/') && target != "*" && target.find("://") == std::string::npos) {
    throw UsageError(
        fmt::format("'{}' is not a path; begin it with /, and give a method with -X", target));
  }
}

}  // namespace

CurlRequest::CurlRequest(RequestArguments arguments) : arguments_(std::move(arguments)) {
  check(arguments_);
  if (arguments_.method.empty()) arguments_.method = has_body() ? "POST" : "GET";
  body_ = body_of(arguments_);
  length_ = std::to_string(body_.size());
  if (has_body()) {
    headers_ = {{"Content-Type", "application/x-www-form-urlencoded"}, {"Content-Length", length_}};
  }
  headers_ = headers_of(arguments_.headers, headers_);
}

bool CurlRequest::has_body() const {
  return !arguments_.data.empty() || !arguments_.binary_data.empty();
}

HttpRequest CurlRequest::view() const {
  return {arguments_.method, arguments_.target, headers_, body_};
}

}  // namespace sluice::cli
