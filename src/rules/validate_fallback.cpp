#include <algorithm>
#include <array>
#include <chrono>

#include "rules/field_check.hpp"
#include "rules/method.hpp"
#include "rules/validate.hpp"
#include "text/ascii.hpp"
#include "text/printable.hpp"

namespace sluice::detail {
namespace {

constexpr auto own_headers = std::to_array<std::string_view>(
    {"cache-control", "connection", "content-length", "date", "expires", "transfer-encoding"});

void validate_header(const std::string& name, const std::string& value) {
  const auto fits_name = [](char c) { return is_letter(c) || is_digit(c) || c == '-' || c == '_'; };
  if (name.empty() || !std::ranges::all_of(name, fits_name))
    throw ConfigError("", "a header's name is not valid; use letters, digits and hyphens");
  if (std::ranges::find(own_headers, lower_case(name)) != own_headers.end())
    throw ConfigError(name, "Sluice decides this header itself; remove it");
  if (printable(value) != value)
    throw ConfigError(name, "holds a control character, such as a line break; remove it");
}

void validate_reply(const FixedReply& reply) {
  require_between("status", reply.status, 200, 599);
  if (!reply.body.empty() && (reply.status == 204 || reply.status == 304))
    throw ConfigError("body", "a reply of this status has no body; remove it, or use status 200");
  within("headers", [&] {
    for (const auto& [name, value] : reply.headers) validate_header(name, value);
  });
}

}  // namespace

void validate(const Fallback& fallback) {
  if (!fallback.reply && !fallback.last_good)
    throw ConfigError("", "has nothing to answer with; add reply, last_good or both");
  if (fallback.reply) within("reply", [&] { validate_reply(*fallback.reply); });
  if (fallback.last_good)
    require_between("last_good", *fallback.last_good, std::chrono::milliseconds(1),
                    longest_timeout);
  if (fallback.when.empty())
    throw ConfigError("when", "is empty; name some of limit, overload, breaker and upstream");
  for (std::size_t i = 0; i < fallback.methods.size(); ++i) {
    const Methods method = method_named(fallback.methods[i]);
    if (method == other_method)
      throw ConfigError(item_of("methods", i), "is not a method; write a list such as [POST, PUT]");
    if (!fallback.reply && method != get_method && method != head_method) {
      throw ConfigError(item_of("methods", i),
                        "last_good is kept only for GET and HEAD; add a reply for this method");
    }
  }
}

}  // namespace sluice::detail
