#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>

#include <nlohmann/json.hpp>
#include <sluice/engine.hpp>

#include "admin/operations.hpp"
#include "live/live_rules.hpp"

// The operations of openapi.yaml, and what they share.
namespace sluice::server::admin {

using Json = nlohmann::json;

/// What the operations act on.
struct Api {
  const Engine& engine;
  LiveRules& live;
  LogSink log;
  std::atomic<bool> draining = false;
};

/// Thrown to answer with problem+json.
struct Problem : std::runtime_error {
  Problem(int http_status, const std::string& detail, int at_line = 0)
      : std::runtime_error(detail), status(http_status), line(at_line) {}

  int status;
  /// Of the text of policies, or 0.
  int line;
};

/// A request's JSON object. Each accessor throws a `Problem` for what is missing or mistyped.
class Request {
 public:
  Request(std::string_view body, std::string peer);

  /// Refuses any other member, since a misspelt one could widen what a change reaches.
  void allow_only(std::initializer_list<std::string_view> names) const;
  [[nodiscard]] std::string text(const std::string& name) const;
  /// These two take null for absent.
  [[nodiscard]] std::string optional_text(const std::string& name) const;
  [[nodiscard]] bool flag(const std::string& name) const;
  [[nodiscard]] std::map<std::string, std::string> texts(const std::string& name) const;

  /// Logs what the client did.
  void record(const Api& api, std::string_view deed) const;

 private:
  [[nodiscard]] const Json& member(const std::string& name) const;

  Json body_;
  std::string peer_;
};

/// Runs an operation, and turns what it throws into a reply.
[[nodiscard]] HttpReply perform(const Operation& operation, const Api& api, std::string_view body,
                                std::string peer);

/// Bytes that are not UTF-8 become U+FFFD.
[[nodiscard]] std::string json_text(const Json& value);
[[nodiscard]] HttpReply json_reply(const Json& value);
[[nodiscard]] inline Json null_if_empty(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}
/// Rounds up, so that no wait is cut short.
[[nodiscard]] inline std::int64_t in_ms(Duration duration) {
  return std::chrono::ceil<std::chrono::milliseconds>(duration).count();
}
[[nodiscard]] inline std::int64_t in_ms(Date date) { return in_ms(date.time_since_epoch()); }

/// Without the text of the policies.
[[nodiscard]] Json summary_of(const RulesInForce& rules);

HttpReply get_status(const Api& api, Request& request);
HttpReply get_nodes(const Api& api, Request& request);

HttpReply get_rules(const Api& api, Request& request);
HttpReply put_rules(const Api& api, Request& request);
HttpReply check_rules(const Api& api, Request& request);
HttpReply get_history(const Api& api, Request& request);
HttpReply roll_back_rules(const Api& api, Request& request);
HttpReply reload_rules(const Api& api, Request& request);

HttpReply get_fields(const Api& api, Request& request);
HttpReply inspect_caller(const Api& api, Request& request);
HttpReply reset_caller(const Api& api, Request& request);
HttpReply ban_caller(const Api& api, Request& request);
HttpReply get_locks(const Api& api, Request& request);
HttpReply release_lock(const Api& api, Request& request);

}  // namespace sluice::server::admin
