#include "key/body.hpp"

#include <array>

#include "key/headers.hpp"

namespace sluice::detail {
namespace {

using namespace std::string_view_literals;

template <std::size_t size>
bool starts_with_any(std::string_view text, const std::array<std::string_view, size>& prefixes) {
  return std::ranges::any_of(
      prefixes, [&](std::string_view prefix) { return starts_with_ignoring_case(text, prefix); });
}

/// Types from which no framework binds parameters.
bool is_file_type(std::string_view type) {
  constexpr std::array types{"image/"sv,          "audio/"sv,         "video/"sv,
                             "font/"sv,           "text/csv"sv,       "application/octet-stream"sv,
                             "application/pdf"sv, "application/zip"sv};
  return starts_with_any(type, types);
}

/// Without what parsers skip at the start: blanks, controls and the byte order marks of UTF-8, 16
/// and 32.
std::string_view without_lead_in(std::string_view text) {
  const auto is_skipped = [](unsigned char c) {
    return c <= ' ' || c >= 0xfe || c == 0xef || c == 0xbb || c == 0xbf;
  };
  return {std::ranges::find_if_not(text, is_skipped), text.end()};
}

bool is_wide_text(std::string_view body) {
  const auto is_wide = [](unsigned char c) { return c == 0 || c >= 0xfe; };
  return std::ranges::any_of(body.substr(0, 4), is_wide);
}

/// In GBK or Shift JIS, the backslash would be the second half of a character and no escape.
bool has_backslash_after_high_byte(std::string_view text) {
  return std::ranges::adjacent_find(
             text, [](unsigned char a, char b) { return a >= 0x80 && b == '\\'; }) != text.end();
}

bool is_compressed(const Field& header) {
  const auto differs_from = [&](std::string_view plain) {
    const std::string_view value = trim_blanks(header.value);
    return !value.empty() && !equals_ignoring_case(value, plain);
  };
  return (equals_ignoring_case(header.name, "Content-Encoding") && differs_from("identity")) ||
         (equals_ignoring_case(header.name, "Transfer-Encoding") && differs_from("chunked"));
}

BodyFormats unreadable(std::string_view problem, Reason reason = Reason::unsupported) {
  return {.fault = FieldReading::refused("the body", problem, reason)};
}

BodyFormats formats_of_type(std::string_view content_type, std::string_view body) {
  constexpr std::string_view wrong_charset = "is in a charset that cannot be read; send UTF-8";
  const std::string_view type = HeaderParameters(content_type).type();
  const BodyFormats formats{
      .json = looks_like_json(body) || contains_ignoring_case(type, "json"),
      .form = type.empty() || equals_ignoring_case(type, "text/plain") ||
              starts_with_ignoring_case(type, "application/x-www-form-urlencoded"),
      .multipart = starts_with_ignoring_case(type, "multipart/"),
      .charset = charset_of_type(content_type),
      .content_type = content_type};
  if (type.find(',') != type.npos) return unreadable("has two types", Reason::bad_request);
  if (formats.charset == Charset::unreadable) return unreadable(wrong_charset);
  if (formats.json) {
    const bool misread = is_wide_text(body) || (formats.charset == Charset::legacy &&
                                                has_backslash_after_high_byte(body));
    return misread ? unreadable(wrong_charset) : formats;
  }
  if (without_lead_in(body).starts_with('<') ||
      !(formats.form || formats.multipart || is_file_type(type))) {
    return unreadable("is of a type that cannot be read; send JSON or a form");
  }
  return formats;
}

}  // namespace

Charset charset_named(std::string_view name) {
  if (equals_ignoring_case(name, "utf-8") || equals_ignoring_case(name, "utf8")) {
    return Charset::utf8;
  }
  constexpr std::array legacy{
      "us-ascii"sv, "ascii"sv, "iso-8859-"sv, "latin"sv, "windows-125"sv, "gbk"sv,   "gb2312"sv,
      "gb18030"sv,  "big5"sv,  "shift_jis"sv, "euc-"sv,  "windows-31j"sv, "binary"sv};
  return starts_with_any(name, legacy) ? Charset::legacy : Charset::unreadable;
}

Charset charset_of_type(std::string_view content_type) {
  // Parsers differ on repeated and quoted parameters, so every mention counts.
  constexpr std::string_view label = "charset";
  Charset worst = Charset::utf8;
  std::string_view rest = content_type;
  take_until(rest, ';');
  while (!rest.empty()) {
    std::string_view value = take_until(rest, ';');
    if (!contains_ignoring_case(value, label)) continue;
    take_until(value, '=');
    worst = std::max(worst, contains_ignoring_case(value, label)
                                ? Charset::unreadable
                                : charset_named(unquoted(trim_blanks(value))));
  }
  return worst;
}

bool looks_like_json(std::string_view text) {
  text = without_lead_in(text);
  if (text.starts_with('{') || text.starts_with('[')) return true;
  // Gson and fastjson skip comments, and Gson a guard against script inclusion.
  return starts_with_any(text, std::array{"/*"sv, "//"sv, "#"sv, ")]}'"sv}) &&
         text.find('{') != text.npos;
}

BodyFormats body_formats(const HttpRequest& request) {
  if (request.body.empty()) return {};
  if (std::ranges::any_of(request.headers, is_compressed)) {
    return unreadable("is compressed; send it without a Content-Encoding");
  }
  const SoleValue type = find_header(request.headers, "Content-Type");
  if (type.disagrees) return unreadable("has two types", Reason::bad_request);
  if (type.text == "application/json" && request.body.starts_with("{\"")) return {.json = true};
  if (request.body.find_first_not_of(" \t\r\n") == std::string_view::npos) return {};
  return formats_of_type(type.text, request.body);
}

}  // namespace sluice::detail
