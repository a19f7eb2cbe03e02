#include "rules/path.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include <utf8proc.h>

#include "key/unicode.hpp"
#include "text/ascii.hpp"
#include "text/percent.hpp"

namespace sluice::detail {
namespace {

/// Of all the readings of one path together.
constexpr std::size_t max_reading_bytes = 256 << 10;

std::string_view trim_whitespace(std::string_view text) {
  const auto is_whitespace = [](unsigned char c) { return c <= ' '; };
  while (!text.empty() && is_whitespace(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_whitespace(text.back())) text.remove_suffix(1);
  return text;
}

std::string_view without_matrix(std::string_view segment) { return take_until(segment, ';'); }

/// Builds a path by calling `append(out, segment)` for each segment of `path`.
template <class Append>
std::string rebuilt(std::string_view path, const Append& append) {
  std::string out;
  for (take_until(path, '/'); !path.empty();) append(out, take_until(path, '/'));
  return out.empty() ? "/" : out;
}

void append_segment(std::string& out, std::string_view segment) { (out += '/') += segment; }

std::string decode(std::string_view text) {
  std::string out;
  append_percent_decoded(out, text, Plus::literal);
  return out;
}

/// As WHATWG URL parsers do: "%2e%2e" climbs, while "%2F" stays inside its segment.
std::string decode_dots(std::string_view path) {
  return rebuilt(path, [](std::string& out, std::string_view segment) {
    const std::string decoded = decode(segment);
    append_segment(out, decoded == "." || decoded == ".." ? decoded : segment);
  });
}

std::string turn_backslashes(std::string_view path) {
  std::string out(path);
  std::ranges::replace(out, '\\', '/');
  return out;
}

std::string merge_slashes(std::string_view path) {
  return rebuilt(path, [](std::string& out, std::string_view segment) {
    if (!segment.empty()) append_segment(out, segment);
  });
}

template <std::string_view (*Cut)(std::string_view)>
std::string cut_segments(std::string_view path) {
  return rebuilt(
      path, [](std::string& out, std::string_view segment) { append_segment(out, Cut(segment)); });
}

std::string resolve_dots(std::string_view path) {
  return rebuilt(path, [](std::string& out, std::string_view segment) {
    if (segment == "..") {
      if (!out.empty()) out.erase(out.rfind('/'));
    } else if (segment != ".") {
      append_segment(out, segment);
    }
  });
}

/// As happens when one server decodes "%3F" or "%23" and passes the result on.
std::string cut_at_query(std::string_view path) {
  return std::string(path.substr(0, path.find_first_of("?#")));
}

/// A URL parser takes "//host/login" for a host and a path.
std::string cut_host(std::string_view path) {
  if (!path.starts_with("//")) return std::string(path);
  const std::size_t slash = path.find('/', path.find_first_not_of('/'));
  return slash == std::string_view::npos ? std::string(path) : std::string(path.substr(slash));
}

struct Rewrite {
  std::string (*apply)(std::string_view);
  bool truncates = false;
};

constexpr auto rewrites = std::to_array<Rewrite>({
    {decode},
    {decode_dots},
    {turn_backslashes},
    {merge_slashes},
    {cut_segments<without_matrix>},
    {cut_segments<trim_whitespace>},
    {resolve_dots},
    {cut_at_query, true},
    {cut_host, true},
});

/// IIS decodes "%u006C".
bool has_unicode_escape(std::string_view path) {
  for (take_until(path, '%'); path.size() >= 5; take_until(path, '%')) {
    const auto is_hex = [](char c) { return hex_value(c) >= 0; };
    if (to_lower(path.front()) == 'u' && std::ranges::all_of(path.substr(1, 4), is_hex))
      return true;
  }
  return false;
}

}  // namespace

std::optional<std::string_view> path_of(std::string_view target) {
  if (target == "*") return "/*";
  std::string_view path = take_until(target, '?');
  if (path.find('#') != std::string_view::npos) return std::nullopt;
  if (path.starts_with('/')) return path;

  const std::string_view scheme = take_until(path, ':');
  if (scheme.empty() || !std::ranges::all_of(scheme, is_letter) || !path.starts_with("//"))
    return std::nullopt;
  path.remove_prefix(2);
  // Parsers disagree on where an odd host ends and the path begins.
  const std::string_view host = path.substr(0, path.find('/'));
  const auto fits = [](char c) {
    return is_letter(c) || is_digit(c) ||
           std::string_view(".-_:[]").find(c) != std::string_view::npos;
  };
  if (host.empty() || !std::ranges::all_of(host, fits)) return std::nullopt;
  return host.size() == path.size() ? "/" : path.substr(host.size());
}

std::vector<PathReading> readings_of(std::string_view path) {
  if (has_unicode_escape(path)) return {};
  if (path.size() > 1 && path.ends_with('/') && !path.ends_with("//")) path.remove_suffix(1);
  std::vector<PathReading> readings{{.path = std::string(path)}};
  std::size_t bytes = 0;
  for (std::size_t i = 0; i < readings.size(); ++i) {
    if (readings[i].path.find('\0') != std::string::npos) return {};
    for (const Rewrite& rewrite : rewrites) {
      PathReading next{rewrite.apply(readings[i].path), readings[i].truncated || rewrite.truncates};
      const auto covers = [&](const PathReading& known) {
        return known.path == next.path && (!known.truncated || next.truncated);
      };
      if (std::ranges::any_of(readings, covers)) continue;
      bytes += next.path.size();
      if (readings.size() == max_path_readings || bytes > max_reading_bytes) return {};
      readings.push_back(std::move(next));
    }
  }
  return readings;
}

std::string segment_value(std::string_view segment) {
  std::string value(segment);
  for (std::size_t size = 0; size != value.size();) {
    size = value.size();
    value = decode(value);
  }
  return std::string(trim_whitespace(without_matrix(value)));
}

std::string fold_segment(std::string_view value) {
  std::string folded;
  for (value = trim_invisible(value); !value.empty();) {
    const char first = value.front();
    const std::int32_t c = take_code_point(value);
    if (c < 0x80) {
      folded += to_lower(first);
    } else {
      std::array<utf8proc_uint8_t, 4> bytes{};
      const auto size = utf8proc_encode_char(without_case(c), bytes.data());
      folded.append(bytes.begin(), bytes.begin() + size);
    }
  }
  return folded;
}

}  // namespace sluice::detail
