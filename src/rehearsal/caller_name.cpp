#include <algorithm>
#include <string>

#include <sluice/rehearsal.hpp>

#include "key/headers.hpp"
#include "key/key_text.hpp"
#include "text/ascii.hpp"
#include "text/percent.hpp"

namespace sluice {
namespace {

/// The value of the header that has this digest, if it is one that holds no credential.
std::string_view public_value(std::string_view digest, const LoggedRequest& request) {
  for (const std::string_view name : {"user-agent", "referer", "host", "origin"}) {
    const std::string_view value = detail::find_header(request.fields, name).text;
    detail::KeyBuffer text;
    const auto reading =
        detail::append_value(text, detail::unquoted(value), {detail::ValueForm::secret}, {});
    if (reading.is_found() && detail::text_of(text) == digest) return value;
  }
  return digest;
}

/// Whether this is how a key writes an IPv6 client, as "2001-db8-1-0/64".
bool is_network(std::string_view part) {
  if (!part.ends_with("/64") || std::ranges::count(part, '-') != 3) return false;
  part.remove_suffix(3);
  return std::ranges::all_of(part, [](char c) { return c == '-' || detail::hex_value(c) >= 0; });
}

}  // namespace

std::string caller_name(std::string_view key, const LoggedRequest& request) {
  std::string name;
  for (std::string_view rest = key; !rest.empty();) {
    std::string_view part = detail::take_until(rest, ':');
    // Drops the kind of a field that stands in after `or`.
    part.remove_prefix(part.rfind('=') + 1);
    if (part.starts_with('#')) {
      name += public_value(part, request);
    } else if (is_network(part)) {
      std::ranges::replace_copy(part.substr(0, part.size() - 3), std::back_inserter(name), '-',
                                ':');
      name += "::/64";
    } else {
      detail::append_percent_decoded(name, part, detail::Plus::literal);
    }
    if (!rest.empty()) name += " + ";
  }
  return name;
}

}  // namespace sluice
