#include "rules/envelope.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <sluice/error.hpp>

#include "rules/field_check.hpp"
#include "text/ascii.hpp"
#include "text/json.hpp"

namespace sluice::detail {
namespace {

/// The `{name}` with which `text` begins, or nothing.
std::string_view placeholder_at(std::string_view text) {
  const auto* end = std::find_if_not(text.begin() + 1, text.end(),
                                     [](char c) { return is_letter(c) || c == '_'; });
  if (end == text.begin() + 1 || end == text.end() || *end != '}') return {};
  return {text.begin(), end + 1};
}

}  // namespace

Envelope::Envelope(Refusal refusal) : refusal_(std::move(refusal)) {
  const int status = refusal_.status.value_or(200);
  require_between("status", status, 200, 599);
  if (status == 204 || status == 205 || status == 304) {
    throw ConfigError("status", fmt::format("a {} reply has no body; use 200 or 429", status));
  }
  if (!has_body()) {
    if (refusal_.codes.empty()) return;
    throw ConfigError("body", "codes need a body to appear in; add one that holds {code}");
  }
  const auto check = [&](Reason reason, std::string_view remedy) {
    const std::string sample = body(reason, "a \"quoted\" message", 1);
    if (is_json(sample)) return;
    throw ConfigError("body",
                      fmt::format("it would give {}, which is not JSON; {}", sample, remedy));
  };
  for (const auto& [reason, code] : refusal_.codes) {
    check(reason, R"(put "{message}" in quotes, and "{code}" too unless every code is a number)");
  }
  check(Reason::limited, R"(write it like {"code":{code},"msg":"{message}","wait":{retry_after}})");
}

std::string Envelope::body(Reason reason, std::string_view message,
                           std::int64_t retry_after) const {
  std::string out;
  std::string_view rest = refusal_.body;
  for (std::size_t brace = 0; (brace = rest.find('{')) != std::string_view::npos;) {
    out += rest.substr(0, brace);
    rest.remove_prefix(brace);
    const std::string_view placeholder = placeholder_at(rest);
    if (placeholder.empty()) {
      out += '{';
    } else if (placeholder == "{message}") {
      append_json_text(out, message);
    } else if (placeholder == "{retry_after}") {
      out += std::to_string(retry_after);
    } else if (placeholder == "{code}") {
      const auto code = refusal_.codes.find(reason);
      append_json_text(out, code == refusal_.codes.end() ? std::to_string(static_cast<int>(reason))
                                                         : code->second);
    } else {
      throw ConfigError("body", fmt::format("{} is not a placeholder; use {{code}}, {{message}} or "
                                            "{{retry_after}}",
                                            placeholder));
    }
    rest.remove_prefix(std::max<std::size_t>(placeholder.size(), 1));
  }
  return out += rest;
}

}  // namespace sluice::detail
