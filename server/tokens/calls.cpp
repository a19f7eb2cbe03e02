#include "tokens/calls.hpp"

#include <array>
#include <chrono>

#include <fmt/format.h>

#include "text/base64.hpp"
#include "text/header_value.hpp"
#include "tokens/json_input.hpp"

namespace sluice::server::tokens {
namespace {

using std::chrono::milliseconds;

constexpr std::int64_t most_permits = 1'000'000'000'000;
constexpr std::int64_t shortest_lease_ms = 100;
/// A lease whose reply is lost is held for all of its term, and a waiting caller may have gone.
constexpr std::int64_t longest_lease_ms = 60'000;
constexpr std::int64_t longest_hold_ms = milliseconds(std::chrono::days(365)).count();
constexpr std::size_t shortest_attempt = 16;
constexpr std::size_t most_lock_values = 16;
constexpr std::size_t longest_lock_value = 512;

std::string_view scalar_text(const JsonField& field, Texts& texts) {
  const simdjson::dom::element& value = field.value();
  if (value.is_string()) return field.text();
  if (value.is_bool()) return value.get_bool().value_unsafe() ? "true" : "false";
  if (value.is_int64()) return texts.keep(fmt::to_string(value.get_int64().value_unsafe()));
  if (value.is_uint64()) return texts.keep(fmt::to_string(value.get_uint64().value_unsafe()));
  field.refuse("must be a string, an integer or a boolean");
}

/// They may be stored, and sent to a client with a replayed reply.
void read_headers(const JsonObject& object, Fields& out) {
  const std::optional<JsonField> headers = object.find("headers");
  if (!headers) return;
  for (const auto& member : headers->members()) {
    const JsonField header = headers->member(member.key, member.value);
    if (!detail::is_http_token(member.key)) header.refuse("is not the name of a header");
    if (member.value.is_null()) continue;
    header.each([&](const JsonField& line) {
      if (line.text().find_first_of(std::string_view("\r\n\0", 3)) != std::string_view::npos)
        line.refuse("holds a line break or a NUL, which no header can");
      out.push_back({member.key, line.text()});
    });
  }
}

void read_key_fields(const JsonObject& object, Texts& texts, Call& call) {
  call.ip = object.text("ip");
  call.user = object.text("user");
  if (const auto count = object.find("count")) call.cost = count->whole(1, most_permits);
  read_headers(object, call.headers);
  const std::optional<JsonField> params = object.find("params");
  if (!params) return;
  for (const auto& [name, value] : params->members()) {
    if (!value.is_null())
      call.params.push_back({name, scalar_text(params->member(name, value), texts)});
  }
}

std::optional<std::string_view> read_carried_body(const JsonObject& object, Texts& texts) {
  object.exclude("body", {"body_base64"});
  if (const auto body = object.find("body")) return body->text();
  const std::optional<JsonField> encoded = object.find("body_base64");
  if (!encoded) return std::nullopt;
  const std::string_view body = texts.keep(detail::decode_base64(encoded->text()));
  if (body.empty() && !encoded->text().empty()) encoded->refuse("is not base64");
  return body;
}

LeaseWish read_lease_wish(const JsonObject& object) {
  LeaseWish wish;
  if (const auto term = object.find("lease_ms"))
    wish.term = milliseconds(term->whole(shortest_lease_ms, longest_lease_ms));
  const std::optional<JsonField> attempt = object.find("attempt");
  if (attempt && attempt->text().size() < shortest_attempt)
    attempt->refuse("is so short that two callers could pick it; use a new UUID");
  wish.is_repeatable = attempt.has_value();
  return wish;
}

}  // namespace

AcquireCall::AcquireCall(std::string_view body) {
  const JsonObject object(JsonField::parse(body),
                          {"policy", "ip", "user", "params", "headers", "count", "up_to"});
  policy = object.need("policy").text();
  read_key_fields(object, texts, call);
  object.exclude("up_to", {"count"});
  if (const auto most = object.find("up_to")) up_to = most->whole(1, most_permits);
}

AdmitCall::AdmitCall(std::string_view body) {
  const JsonObject object(JsonField::parse(body), {"policy", "ip", "user", "params", "headers",
                                                   "count", "request", "lease_ms", "attempt"});
  lease = read_lease_wish(object);
  const std::optional<JsonField> raw = object.find("request");
  if (!raw) {
    policy = object.need("policy").text();
    read_key_fields(object, texts, call);
    return;
  }
  object.exclude("request", {"policy", "ip", "user", "params", "headers", "count"});
  const JsonObject parts(*raw, {"method", "target", "peer", "headers", "body", "body_base64"});
  read_headers(parts, call.headers);
  request = {.method = parts.need("method").text(),
             .target = parts.need("target").text(),
             .headers = {call.headers.begin(), call.headers.end()},
             .body = read_carried_body(parts, texts).value_or(""),
             .peer = parts.need("peer").text()};
}

LockCall::LockCall(std::string_view body) {
  const JsonObject object(JsonField::parse(body), {"name", "values", "naming", "wait_ms",
                                                   "max_hold_ms", "lease_ms", "attempt"});
  name = object.need("name").text();
  lease = read_lease_wish(object);
  if (const auto given = object.find("wait_ms"))
    wait = milliseconds(given->whole(0, longest_lease_ms));
  if (const auto given = object.find("max_hold_ms"))
    options.max_hold = milliseconds(given->whole(shortest_lease_ms, longest_hold_ms));
  if (const auto given = object.find("naming")) {
    constexpr std::array namings{LockNaming::sluice, LockNaming::lock4j, LockNaming::redisson};
    options.naming = namings[given->one_of({"sluice", "lock4j", "redisson"})];
  }
  const std::optional<JsonField> values = object.find("values");
  if (!values) return;
  if (!values->value().is_array()) values->refuse("must be a list");
  Texts texts;
  values->each([&](const JsonField& value) {
    const std::string_view text = scalar_text(value, texts);
    if (options.values.size() == most_lock_values || text.size() > longest_lock_value) {
      value.refuse(
          fmt::format("may have {} items of {} bytes each", most_lock_values, longest_lock_value));
    }
    options.values.emplace_back(text);
  });
}

FinishCall::FinishCall(std::string_view body) {
  const JsonObject object(JsonField::parse(body), {"lease", "outcome", "reply", "response"});
  lease = object.need("lease").text();
  const std::optional<JsonField> raw = object.find("response");
  if (!raw) {
    constexpr std::array outcomes{Outcome::success, Outcome::failure, Outcome::unknown,
                                  Outcome::not_started};
    outcome =
        outcomes[object.need("outcome").one_of({"success", "failure", "unknown", "not_started"})];
    if (const auto given = object.find("reply")) reply = given->text();
    return;
  }
  object.exclude("response", {"outcome", "reply"});
  const JsonObject parts(*raw, {"status", "headers", "body", "body_base64"});
  read_headers(parts, headers);
  response = {.status = static_cast<int>(parts.need("status").whole(200, 599)),
              .headers = {headers.begin(), headers.end()},
              .body = read_carried_body(parts, texts)};
}

LeaseCall::LeaseCall(std::string_view body)
    : lease(JsonObject(JsonField::parse(body), {"lease"}).need("lease").text()) {}

}  // namespace sluice::server::tokens
