#include "tokens/replies.hpp"

#include <simdjson.h>

#include <chrono>
#include <utility>

#include <fmt/format.h>

#include "text/base64.hpp"
#include "text/json.hpp"
#include "tokens/header_lines.hpp"

namespace sluice::server::tokens {
namespace {

std::string_view name_of(Reason reason) {
  switch (reason) {
    case Reason::bad_request:
      return "bad_request";
    case Reason::unauthorized:
      return "unauthorized";
    case Reason::forbidden:
      return "forbidden";
    case Reason::duplicate:
      return "duplicate";
    case Reason::too_large:
      return "too_large";
    case Reason::unsupported:
      return "unsupported";
    case Reason::key_reused:
      return "key_reused";
    case Reason::locked:
      return "locked";
    case Reason::limited:
      return "limited";
    default:
      return "unavailable";
  }
}

}  // namespace

JsonReply::JsonReply(const Permit& permit) {
  body_.reserve(240);
  raw("admitted", permit ? "true" : "false");
  if (!permit) add_refusal(permit.rejection());
  if (const std::optional<Quota>& quota = permit.quota()) {
    raw("quota", "{").number("limit", quota->limit).number("remaining", quota->remaining);
    time("reset_ms", quota->reset).time("window_ms", quota->window).body_ += '}';
  }
  if (permit.fence() != 0) number("fence", permit.fence());
  if (!permit.app().empty()) text("app", permit.app());
  if (permit.dry_run().empty()) return;
  raw("dry_run", "[");
  for (const std::string& limit : permit.dry_run()) text({}, limit);
  body_ += ']';
}

void JsonReply::add_refusal(const Rejection& rejection) {
  status_ = rejection.status();
  retry_after_ = rejection.retry_after;
  text("reason", name_of(rejection.reason)).text("detail", rejection.message);
  if (retry_after_ > Duration::zero()) time("retry_after_ms", retry_after_);
  if (!rejection.policy.empty()) text("policy", rejection.policy);
  if (!rejection.limit.empty()) text("limit", rejection.limit);
}

std::string& JsonReply::next(std::string_view name) {
  if (body_.back() != '{' && body_.back() != '[') body_ += ',';
  if (!name.empty()) (body_ += '"').append(name).append("\":");
  return body_;
}

JsonReply& JsonReply::raw(std::string_view name, std::string_view json) {
  next(name) += json;
  return *this;
}

JsonReply& JsonReply::number(std::string_view name, std::int64_t value) {
  const fmt::format_int digits(value);
  return raw(name, {digits.data(), digits.size()});
}

JsonReply& JsonReply::time(std::string_view name, Duration value) {
  // Not `ceil`, which overflows near `Duration::max()`.
  constexpr std::chrono::milliseconds unit{1};
  return number(name, value / unit + (value % unit > Duration::zero() ? 1 : 0));
}

JsonReply& JsonReply::text(std::string_view name, std::string_view value) {
  detail::append_json_text(next(name) += '"', value);
  body_ += '"';
  return *this;
}

JsonReply& JsonReply::headers(std::string_view name, std::string_view lines) {
  raw(name, "[");
  each_header(lines, [&](const Field& header) {
    raw({}, "[").text({}, header.name).text({}, header.value).body_ += ']';
  });
  body_ += ']';
  return *this;
}

JsonReply& JsonReply::bytes(std::string_view name, std::string_view value) {
  if (simdjson::validate_utf8(value)) return text(name, value);
  return text(fmt::format("{}_base64", name), detail::encode_base64(value));
}

JsonReply& JsonReply::carried(std::string_view name, const HttpReply& reply) {
  raw(name, "{").number("status", reply.status).headers("headers", reply.headers);
  bytes("body", reply.body).body_ += '}';
  return *this;
}

HttpReply JsonReply::done() {
  HttpReply reply{status_, "Content-Type: application/json\r\n", std::move(body_ += '}')};
  if (retry_after_ > Duration::zero()) {
    reply.headers += fmt::format("Retry-After: {}\r\n",
                                 std::chrono::ceil<std::chrono::seconds>(retry_after_).count());
  }
  return reply;
}

}  // namespace sluice::server::tokens
