#include "rules/method.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <string>

#include <sluice/method.hpp>

#include "key/form.hpp"
#include "key/headers.hpp"
#include "key/multipart.hpp"
#include "text/ascii.hpp"
#include "text/header_value.hpp"

namespace sluice::detail {
namespace {

// By bit, so the first four are those that have constants.
constexpr auto method_names = std::to_array<std::string_view>(
    {"GET",    "POST",    "HEAD",     "OPTIONS",   "PUT",   "DELETE", "PATCH", "QUERY",
     "TRACE",  "CONNECT", "PROPFIND", "PROPPATCH", "MKCOL", "COPY",   "MOVE",  "LOCK",
     "UNLOCK", "REPORT",  "SEARCH",   "PURGE",     "LINK",  "UNLINK"});

constexpr auto override_headers = std::to_array<std::string_view>(
    {"x-http-method-override", "x-http-method", "x-method-override"});

Methods methods_in(std::string_view list) {
  Methods methods = 0;
  while (!list.empty()) {
    std::string name(trim_blanks(take_until(list, ',')));
    // Unicode's capitals of these two are I and S.
    for (const auto& [small, capital] : {std::pair("ı", "I"), std::pair("ſ", "S")}) {
      if (const auto at = name.find(small); at != std::string::npos) name.replace(at, 2, capital);
    }
    std::erase_if(name, [](unsigned char c) { return c < ' '; });
    if (!name.empty()) methods |= method_named(name);
  }
  return methods;
}

/// What the headers say about the body.
struct BodyFacts {
  std::size_t length = 0;
  bool chunked = false;
  bool encoded = false;
  bool typed = false;
  bool urlencoded = false;
  std::string_view multipart_type{};

  explicit BodyFacts(const HttpRequest& request) : length(request.body.size()) {
    for (const Field& header : request.headers) {
      const std::string_view value = trim_blanks(header.value);
      if (equals_ignoring_case(header.name, "Content-Length")) {
        std::size_t declared = SIZE_MAX;
        std::from_chars(value.begin(), value.end(), declared);
        length = std::max(length, declared);
      } else if (equals_ignoring_case(header.name, "Transfer-Encoding")) {
        chunked = true;
      } else if (equals_ignoring_case(header.name, "Content-Encoding")) {
        encoded |= !value.empty() && !equals_ignoring_case(value, "identity");
      } else if (equals_ignoring_case(header.name, "Content-Type")) {
        typed |= !value.empty();
        urlencoded |= starts_with_ignoring_case(value, "application/x-www-form-urlencoded");
        if (starts_with_ignoring_case(value, "multipart/")) multipart_type = value;
      }
    }
  }

  [[nodiscard]] bool exists() const { return length != 0 || chunked; }
  [[nodiscard]] bool is_form() const {
    return exists() && (urlencoded || !typed || !multipart_type.empty());
  }
};

bool is_malformed_multipart(std::string_view type, std::string_view body) {
  if (type.empty()) return false;
  MultipartReader parts(type, body);
  while (parts.next()) {
  }
  return !parts.fault().empty();
}

}  // namespace

Methods method_named(std::string_view name) {
  if (name == "GET") return get_method;
  if (name == "POST") return post_method;
  for (std::size_t bit = 0; bit < method_names.size(); ++bit) {
    if (equals_ignoring_case(name, method_names[bit])) return Methods{1} << bit;
  }
  return other_method;
}

std::string_view method_name(Methods method) { return method_names.at(std::countr_zero(method)); }

Overrides method_overrides(const HttpRequest& request, std::size_t max_body) {
  Overrides overrides;
  for (const Field& header : request.headers) {
    for (const std::string_view name : override_headers) {
      overrides.named |= methods_in(find_header_loosely({&header, 1}, name).text);
    }
  }

  HttpRequest searched = request;
  searched.body = {};
  // Frameworks look in the body of a POST alone.
  if (method_named(request.method) == post_method) {
    if (const BodyFacts body(request); body.is_form() && !request.body.empty()) {
      searched.body = request.body;
      overrides.unreadable =
          body.encoded || is_malformed_multipart(body.multipart_type, request.body);
    } else if (body.is_form()) {
      // An upload must stream, so one that may be large is not waited for.
      overrides.unreadable =
          body.encoded || body.length > max_body || (body.chunked && !body.urlencoded);
      overrides.awaits_body = !overrides.unreadable;
    }
  }
  if (searched.body.empty() && query_of(request.target).empty()) return overrides;
  for (const std::string& value : form_values(searched, "_method"))
    overrides.named |= methods_in(value);
  return overrides;
}

Preflight read_preflight(const HttpRequest& request) {
  const auto has = [&](std::string_view name) {
    return !find_header(request.headers, name).text.empty();
  };
  Preflight preflight;
  // Without an Origin, CORS filters hand the request on to the handler.
  if (has("Origin")) {
    for (const Field& header : request.headers) {
      if (equals_ignoring_case(header.name, "Access-Control-Request-Method")) {
        preflight.asks_for |= methods_in(header.value);
      }
    }
  }
  const bool is_bare = query_of(request.target).empty() && !has("Authorization") && !has("Cookie");
  // A browser's preflight repeats the query of the request that it asks about.
  preflight.inert = !BodyFacts(request).exists() && (preflight.asks_for != 0 || is_bare);
  return preflight;
}

}  // namespace sluice::detail

bool sluice::is_idempotent(const HttpRequest& request) {
  static const detail::Methods idempotent = detail::methods_in("GET,HEAD,PUT,DELETE,OPTIONS,TRACE");
  // Only the body of a POST can name a method, so no body is read.
  return (detail::method_named(request.method) & idempotent) != 0 &&
         (detail::method_overrides(request, 0).named & ~idempotent) == 0;
}
