#include "admin/api.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>
#include <sluice/error.hpp>

#include "text/printable.hpp"

namespace sluice::server::admin {
namespace {

/// No request has more, and a parsed value takes many times its text.
constexpr std::size_t max_values = 256;

Json parse_object(std::string_view body) {
  if (body.empty()) return Json::object();
  std::size_t values = 0;
  const auto count = [&](int /*depth*/, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (++values > max_values) throw Problem(400, "The body has too many members.");
    return true;
  };
  Json parsed = Json::parse(body, count, false);
  if (!parsed.is_object()) throw Problem(400, "The body is not a JSON object in UTF-8.");
  return parsed;
}

Problem mistyped(const std::string& name, std::string_view wanted) {
  return {400, fmt::format("The body needs \"{}\" as {}.", name, wanted)};
}

HttpReply reply_for(const Problem& problem) {
  HttpReply reply = problem_reply(problem.status, problem.what());
  if (problem.line == 0) return reply;
  Json body = Json::parse(reply.body);
  body["line"] = problem.line;
  reply.body = json_text(body);
  return reply;
}

}  // namespace

std::span<const Operation> operations() {
  static constexpr auto all = std::to_array<Operation>({
      {"GET", "/api/status", get_status},
      {"GET", "/api/nodes", get_nodes},
      {"GET", "/api/rules", get_rules},
      {"PUT", "/api/rules", put_rules},
      {"POST", "/api/rules/check", check_rules},
      {"GET", "/api/rules/history", get_history},
      {"POST", "/api/rules/rollback", roll_back_rules},
      {"POST", "/api/rules/reload", reload_rules},
      {"GET", "/api/callers/fields", get_fields},
      {"POST", "/api/callers/inspect", inspect_caller},
      {"POST", "/api/callers/reset", reset_caller},
      {"POST", "/api/callers/ban", ban_caller},
      {"GET", "/api/locks", get_locks},
      {"POST", "/api/locks/release", release_lock},
  });
  return all;
}

HttpReply perform(const Operation& operation, const Api& api, std::string_view body,
                  std::string peer) {
  try {
    Request request(body, std::move(peer));
    return operation.answer(api, request);
  } catch (const Problem& problem) {
    return reply_for(problem);
  } catch (const ConfigError& error) {
    return problem_reply(422, error.what());
  } catch (const std::exception& error) {
    return problem_reply(500, error.what());
  }
}

std::string json_text(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

HttpReply json_reply(const Json& value) {
  return {200, "Content-Type: application/json\r\nCache-Control: no-store\r\n", json_text(value)};
}

Request::Request(std::string_view body, std::string peer)
    : body_(parse_object(body)), peer_(std::move(peer)) {}

void Request::allow_only(std::initializer_list<std::string_view> names) const {
  for (const auto& entry : body_.items()) {
    if (std::ranges::count(names, entry.key()) > 0) continue;
    throw Problem(400, fmt::format("The body has the unknown member \"{:.64}\"; it may have {}.",
                                   entry.key(), fmt::join(names, ", ")));
  }
}

const Json& Request::member(const std::string& name) const {
  static const Json absent;
  return body_.contains(name) ? body_.at(name) : absent;
}

std::string Request::text(const std::string& name) const {
  if (!member(name).is_string()) throw mistyped(name, "a string");
  return member(name);
}

std::string Request::optional_text(const std::string& name) const {
  return member(name).is_null() ? "" : text(name);
}

bool Request::flag(const std::string& name) const {
  if (!member(name).is_null() && !member(name).is_boolean()) throw mistyped(name, "true or false");
  return member(name) == true;
}

std::map<std::string, std::string> Request::texts(const std::string& name) const {
  const Json& object = member(name);
  if (!object.is_object() ||
      !std::all_of(object.begin(), object.end(), std::mem_fn(&Json::is_string)))
    throw mistyped(name, "an object of strings");
  return object;
}

void Request::record(const Api& api, std::string_view deed) const {
  api.log(LogLevel::info, detail::printable(fmt::format("admin: {} {}", peer_, deed)));
}

}  // namespace sluice::server::admin
