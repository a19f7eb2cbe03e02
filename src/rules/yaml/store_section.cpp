#include <algorithm>

#include "rules/yaml/sections.hpp"
#include "text/ascii.hpp"

namespace sluice::detail::yaml {
namespace {

void read_state_file(const Value& value, std::optional<std::string>& out) {
  const std::string& text = value.text("the path of a file, or false for none");
  const auto is_one_of = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](auto word) { return equals_ignoring_case(text, word); });
  };
  if (is_one_of({"true", "on", "yes"})) value.fail("is on by default; remove it, or give a path");
  if (text.starts_with('~')) value.fail("begins with ~, which only a shell expands; write it out");
  out = is_one_of({"false", "off", "no", "none"}) ? std::string()
                                                  : absolute(value.directory() / text).string();
}

}  // namespace

void read(const Value& value, StoreOptions& out) {
  if (value.is_text()) {
    if (value.node().text != "memory")
      value.fail("unknown store; write memory, or { redis: \"redis://127.0.0.1:6379\" }");
    return;
  }
  read_fields(value, {
                         {"redis", out.redis, read_secret},
                         {"prefix", out.prefix},
                         {"timeout", out.timeout},
                         {"sentinel", out.sentinel},
                         {"password", out.password, read_secret},
                         {"sentinel_user", out.sentinel_user},
                         {"sentinel_password", out.sentinel_password, read_secret},
                         {"ca_file", out.ca_file, read_path},
                         {"cert_file", out.cert_file, read_path},
                         {"key_file", out.key_file, read_path},
                         {"max_keys", out.max_keys},
                         {"file", out.file, read_state_file},
                         {"save_every", out.save_every},
                     });
}

}  // namespace sluice::detail::yaml
