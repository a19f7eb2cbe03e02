#include "guard/reply.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <utility>

#include <fmt/compile.h>
#include <boost/beast/http/status.hpp>
#include <sluice/route.hpp>

#include "guard/stored_reply.hpp"
#include "text/ascii.hpp"
#include "text/json.hpp"

namespace sluice {
namespace {

constexpr std::string_view uncached = "Cache-Control: no-store\r\n";

/// Rounded up, so that waiting this long is enough.
std::int64_t whole_seconds(Duration time) {
  return std::chrono::ceil<std::chrono::seconds>(time).count();
}

/// For a format whose result is short. Growing a string piece by piece costs several times more.
template <class Format, class... Arguments>
[[gnu::flatten]] void append_short(std::string& out, Format format, Arguments... arguments) {
  std::array<char, 256> text;
  out.append(text.data(), fmt::format_to(text.data(), format, arguments...));
}

HttpReply problem(int status, std::string_view detail, std::int64_t retry_after) {
  HttpReply reply{.status = status};
  reply.headers.reserve(200);
  reply.headers += "Content-Type: application/problem+json\r\n";
  reply.body.reserve(120 + detail.size());
  append_short(reply.body,
               FMT_COMPILE(R"({{"type":"about:blank","title":"{}","status":{},"detail":")"),
               status_phrase(status), status);
  detail::append_json_text(reply.body, detail);
  reply.body += '"';
  if (retry_after > 0) append_short(reply.body, FMT_COMPILE(R"(,"retry_after":{})"), retry_after);
  reply.body += '}';
  return reply;
}

/// Percent-encodes what could end a header or an item of its list, and all that is not ASCII.
void append_escaped(std::string& out, std::string_view text) {
  for (const unsigned char c : text) {
    if (c < ' ' || c > '~' || c == '%' || c == ',') {
      append_short(out, FMT_COMPILE("%{:02X}"), unsigned{c});
    } else {
      out += static_cast<char>(c);
    }
  }
}

/// The value of the first such line, or nothing.
std::string_view value_in(std::string_view lines, std::string_view name) {
  while (!lines.empty()) {
    std::string_view line = detail::take_until(lines, '\n');
    if (detail::equals_ignoring_case(detail::take_until(line, ':'), name))
      return detail::trim_blanks(detail::take_until(line, '\r'));
  }
  return {};
}

}  // namespace

void append_permit_headers(const Permit& permit, std::string& headers) {
  if (permit.fence() != 0)
    append_short(headers, FMT_COMPILE("Sluice-Fence: {}\r\n"), permit.fence());
  if (!permit.app().empty()) {
    append_escaped(headers += "Sluice-App: ", permit.app());
    headers += "\r\n";
  }
  if (permit.dry_run().empty()) return;
  std::string_view before = "Sluice-Dry-Run: ";
  for (const std::string& limit : permit.dry_run())
    append_escaped(headers += std::exchange(before, ", "), limit);
  headers += "\r\n";
}

std::string_view status_phrase(int status) {
  namespace http = boost::beast::http;
  const http::status known = http::int_to_status(status);
  return known == http::status::unknown ? "Unknown"
                                        : std::string_view(http::obsolete_reason(known));
}

HttpReply problem_reply(int status, std::string_view detail) {
  HttpReply reply = problem(status, detail, 0);
  reply.headers += uncached;
  return reply;
}

namespace detail {

void drop_headers(std::string& lines, std::initializer_list<std::string_view> names) {
  std::string kept;
  for (std::string_view rest = lines; !rest.empty();) {
    const std::string_view line = take_until(rest, '\n');
    const auto is_its_name = [&](std::string_view name) {
      return equals_ignoring_case(name, line.substr(0, line.find(':')));
    };
    if (std::ranges::none_of(names, is_its_name)) kept.append(line) += '\n';
  }
  lines = std::move(kept);
}

HttpReply ReplyWriter::refusal(const Permit& permit, const Envelope* envelope,
                               std::string_view origin) const {
  const Rejection& rejection = permit.rejection();
  if (rejection.replay) {
    HttpReply reply = replay_reply(*rejection.replay);
    adapt_cors(origin, "Idempotent-Replayed", reply.headers);
    return reply;
  }
  const std::int64_t retry_after = whole_seconds(rejection.retry_after);
  const int status = envelope ? envelope->status(rejection.reason) : rejection.status();
  HttpReply reply =
      envelope && envelope->has_body()
          ? HttpReply{status, "Content-Type: application/json; charset=utf-8\r\n",
                      envelope->body(rejection.reason, rejection.message, retry_after)}
          : problem(status, rejection.message, retry_after);
  reply.headers += uncached;
  if (status == 401) reply.headers += "WWW-Authenticate: Signature\r\n";
  if (retry_after > 0) append_short(reply.headers, FMT_COMPILE("Retry-After: {}\r\n"), retry_after);
  if (permit.quota()) append_quota(*permit.quota(), reply.headers);
  append_cors(origin, reply.headers);
  return reply;
}

void ReplyWriter::complete_fallback(HttpReply& reply, const Permit& permit, const Rejection& cause,
                                    std::string_view origin) const {
  drop_headers(reply.headers, {"Cache-Control", "Expires"});
  reply.headers += uncached;
  const std::int64_t retry_after = whole_seconds(cause.retry_after);
  if (retry_after > 0 && reply.status >= 400 && value_in(reply.headers, "Retry-After").empty())
    append_short(reply.headers, FMT_COMPILE("Retry-After: {}\r\n"), retry_after);
  if (permit.quota()) append_quota(*permit.quota(), reply.headers);
  adapt_cors(origin, "Sluice-Fallback, Age", reply.headers);
}

void ReplyWriter::append_cors(std::string_view origin, std::string& headers) const {
  const std::string_view listed = allowed(origin);
  if (listed.empty()) return;
  headers += fmt::format("Access-Control-Allow-Origin: {}\r\nVary: Origin\r\n", listed);
  if (listed != "*") headers += "Access-Control-Allow-Credentials: true\r\n";
  append_exposed(headers);
}

void ReplyWriter::adapt_cors(std::string_view origin, std::string_view marks,
                             std::string& headers) const {
  constexpr std::string_view grant = "Access-Control-Allow-Origin";
  if (const std::string_view granted = value_in(headers, grant);
      granted != "*" && granted != origin) {
    drop_headers(headers, {grant, "Access-Control-Allow-Credentials"});
    append_cors(origin, headers);
  }
  if (!origin.empty() && !value_in(headers, grant).empty())
    headers += fmt::format("Access-Control-Expose-Headers: {}\r\n", marks);
}

void ReplyWriter::append_admitted(const Permit& permit, std::string_view origin,
                                  std::string& headers) const {
  if (!permit.quota() || dialect_ == QuotaHeaders::none) return;
  append_quota(*permit.quota(), headers);
  if (!allowed(origin).empty()) append_exposed(headers);
}

void ReplyWriter::append_quota(const Quota& quota, std::string& headers) const {
  const std::int64_t reset = whole_seconds(quota.reset);
  if (dialect_ == QuotaHeaders::structured) {
    append_short(
        headers,
        FMT_COMPILE(
            "RateLimit: \"default\";r={};t={}\r\nRateLimit-Policy: \"default\";q={};w={}\r\n"),
        quota.remaining, reset, quota.limit, whole_seconds(quota.window));
  } else if (dialect_ != QuotaHeaders::none) {
    const std::string_view x = dialect_ == QuotaHeaders::x_ratelimit ? "X-" : "";
    append_short(
        headers,
        FMT_COMPILE(
            "{}RateLimit-Limit: {}\r\n{}RateLimit-Remaining: {}\r\n{}RateLimit-Reset: {}\r\n"),
        x, quota.limit, x, quota.remaining, x, reset);
  }
}

void ReplyWriter::append_exposed(std::string& headers) const {
  headers += "Access-Control-Expose-Headers: Retry-After";
  if (dialect_ == QuotaHeaders::structured) {
    headers += ", RateLimit, RateLimit-Policy";
  } else if (dialect_ != QuotaHeaders::none) {
    headers += fmt::format(", {0}RateLimit-Limit, {0}RateLimit-Remaining, {0}RateLimit-Reset",
                           dialect_ == QuotaHeaders::x_ratelimit ? "X-" : "");
  }
  headers += "\r\n";
}

std::string_view ReplyWriter::allowed(std::string_view origin) const {
  if (origin.empty()) return {};
  const auto exact = std::ranges::find_if(
      origins_, [&](const std::string& listed) { return equals_ignoring_case(listed, origin); });
  if (exact != origins_.end()) return origin;
  return std::ranges::find(origins_, "*") != origins_.end() ? "*" : "";
}

}  // namespace detail
}  // namespace sluice
