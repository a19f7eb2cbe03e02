#include "key/multipart.hpp"

#include <algorithm>
#include <cstring>

#include "text/header_value.hpp"

namespace sluice::detail {
namespace {

constexpr std::string_view line_end = "\r\n";
constexpr std::size_t max_boundary = 200;

/// Unlike `std::string_view::find`, takes linear time on any input.
std::size_t find_text(std::string_view text, std::string_view part) {
  if (text.empty()) return std::string_view::npos;
  const auto* at =
      static_cast<const char*>(memmem(text.data(), text.size(), part.data(), part.size()));
  return at == nullptr ? std::string_view::npos : static_cast<std::size_t>(at - text.data());
}

bool leaves_content_as_is(std::string_view encoding) {
  return equals_ignoring_case(encoding, "binary") || equals_ignoring_case(encoding, "8bit") ||
         equals_ignoring_case(encoding, "7bit");
}

/// Node re-encodes other bytes than ASCII, Tomcat decodes "=?" words, and Rack stops at a comma.
bool is_plain_boundary(std::string_view value) {
  const auto fits = [](char c) {
    return c >= ' ' && c <= '~' && c != '\\' && c != ';' && c != ',';
  };
  return !value.empty() && value.size() <= max_boundary && std::ranges::all_of(value, fits) &&
         trim_blanks(value) == value && value.find("=?") == value.npos &&
         !contains_ignoring_case(value, "boundary=");
}

}  // namespace

MultipartReader::MultipartReader(std::string_view content_type, std::string_view body)
    : rest_(body) {
  read_boundary(content_type);
  if (fault_.empty()) take_until_delimiter();
}

std::nullopt_t MultipartReader::fail(std::string_view fault) {
  if (fault_.empty()) fault_ = fault;
  return std::nullopt;
}

void MultipartReader::read_boundary(std::string_view content_type) {
  HeaderParameters parameters(content_type);
  bool unclear = contains_ignoring_case(parameters.type(), "boundary");
  while (const std::optional<Field> parameter = parameters.next()) {
    const auto [name, value] = *parameter;
    if (equals_ignoring_case(name, "boundary") && delimiter_.empty()) {
      delimiter_.append("--").append(value);
      unclear = unclear || !is_plain_boundary(value);
    } else {
      // Some parsers take the first "boundary" anywhere in the header.
      unclear = unclear || contains_ignoring_case(name, "boundary") ||
                contains_ignoring_case(value, "boundary");
    }
  }
  if (unclear || delimiter_.empty() || parameters.malformed()) fail("needs one plain boundary");
}

std::optional<std::string_view> MultipartReader::take_until_delimiter() {
  const std::size_t at = find_text(rest_, delimiter_);
  if (at == std::string_view::npos) return fail("has no closing boundary");
  std::string_view before = rest_.substr(0, at);
  rest_.remove_prefix(at + delimiter_.size());
  if ((!before.empty() && !before.ends_with(line_end)) ||
      (!rest_.starts_with(line_end) && !rest_.starts_with("--"))) {
    return fail("has a boundary that is not alone on a line ending in CRLF");
  }
  if (!before.empty()) before.remove_suffix(line_end.size());
  return before;
}

std::optional<Part> MultipartReader::next() {
  if (!fault_.empty()) return std::nullopt;
  if (rest_.starts_with("--")) {
    if (find_text(rest_, delimiter_) != std::string_view::npos) fail("goes on after its end");
    return std::nullopt;
  }
  const std::optional<std::string_view> text = take_until_delimiter();
  if (!text) return std::nullopt;

  // `text` starts with the line end of its delimiter.
  constexpr std::string_view blank_line = "\r\n\r\n";
  const std::size_t headers_end = find_text(*text, blank_line);
  if (headers_end == std::string_view::npos) return fail("has a part without a blank line");
  Part part{.content = text->substr(headers_end + blank_line.size())};
  read_headers(text->substr(line_end.size(), headers_end), part);
  if (part.name.empty()) fail("has a part without a name");
  if (!fault_.empty()) return std::nullopt;
  return part;
}

void MultipartReader::read_headers(std::string_view headers, Part& part) {
  bool has_disposition = false;
  while (!headers.empty() && fault_.empty()) {
    std::string_view line = take_until(headers, '\n');
    const std::string_view name = take_until(line, ':');
    if (!is_http_token(name) || line.empty() || line.find('\r') != line.size() - 1 ||
        line.find('\0') != line.npos) {
      fail("has a malformed header in a part");
      return;
    }
    const std::string_view value = trim_blanks(line.substr(0, line.size() - 1));
    if (equals_ignoring_case(name, "Content-Disposition")) {
      if (has_disposition) fail("has a part with two names");
      has_disposition = true;
      read_disposition(value, part);
    } else if (contains_ignoring_case(name, "Content-Disposition") ||
               contains_ignoring_case(value, "Content-Disposition")) {
      fail("has a part with two names");
    } else if (equals_ignoring_case(name, "Content-Type")) {
      if (!part.type.empty()) fail("has a part with two types");
      part.type = value;
    } else if (equals_ignoring_case(name, "Content-Transfer-Encoding")) {
      part.is_encoded = part.is_encoded || !leaves_content_as_is(value);
    }
  }
}

void MultipartReader::read_disposition(std::string_view value, Part& part) {
  HeaderParameters parameters(value);
  bool unclear = !is_http_token(parameters.type());
  bool named = false;
  while (const std::optional<Field> parameter = parameters.next()) {
    if (equals_ignoring_case(parameter->name, "name")) {
      // Only some parsers undo backslashes and encoded words.
      unclear = unclear || named || parameter->value.find('\\') != value.npos ||
                parameter->value.find("=?") != value.npos;
      named = true;
      part.name = parameter->value;
    }
    part.is_file = part.is_file || starts_with_ignoring_case(parameter->name, "filename");
    // Some parsers look for "name=" even within quotes.
    unclear = unclear || starts_with_ignoring_case(parameter->name, "name*") ||
              (parameter->value.find(';') != value.npos &&
               contains_ignoring_case(parameter->value, "name"));
  }
  if (unclear || parameters.malformed()) fail("has a part whose name is unclear");
}

}  // namespace sluice::detail
