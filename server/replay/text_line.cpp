#include "replay/text_line.hpp"

#include <algorithm>
#include <cstring>

#include "text/header_value.hpp"
#include "text/percent.hpp"

namespace sluice::replay {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

/// In the order in which they follow the size.
constexpr std::array<std::string_view, 3> trailing_headers{"referer", "user-agent",
                                                           "x-forwarded-for"};

/// The first from there on that no backslash escapes. It must not be the first character.
std::size_t find_bare_quote(std::string_view text, std::size_t from) {
  std::size_t at = text.find('"', from);
  while (at != nowhere && (at - text.find_last_not_of('\\', at - 1)) % 2 == 0)
    at = text.find('"', at + 1);
  return at;
}

/// Removes a field in quotes and the space after it, and returns it with its escapes.
std::optional<std::string_view> take_quoted(std::string_view& text) {
  if (!text.starts_with('"')) return std::nullopt;
  const std::size_t end = find_bare_quote(text, 1);
  if (end == nowhere) return std::nullopt;
  const std::string_view field = text.substr(1, end - 1);
  text = detail::trim_blanks(text.substr(end + 1));
  return field;
}

/// Removes a word and the spaces after it.
std::string_view take_word(std::string_view& text) {
  const char* const word_end = std::ranges::find(text, ' ');
  const std::string_view word(text.begin(), word_end);
  text = {std::find_if(word_end, text.end(), [](char c) { return c != ' '; }), text.end()};
  return word;
}

std::string_view last_word(std::string_view text) {
  std::size_t start = text.size();
  while (start > 0 && text[start - 1] != ' ' && text[start - 1] != ',') --start;
  return text.substr(start);
}

/// Whether it is written as an IP address without a port is.
bool looks_like_address(std::string_view word) {
  int dots = 0;
  int colons = 0;
  for (const char c : word) {
    dots += c == '.';
    colons += c == ':';
    if (c != '.' && c != ':' && detail::hex_value(c) < 0) return false;
  }
  return colons == 0 ? dots == 3 : colons >= 2;
}

/// Where the identity follows the client, as " - ". A prefix may hold such a dash too.
std::size_t find_identity(std::string_view prefix) {
  const std::size_t first = prefix.find(" - ");
  for (std::size_t at = first; at != nowhere; at = prefix.find(" - ", at + 1)) {
    if (looks_like_address(last_word(prefix.substr(0, at)))) return at;
  }
  return first != nowhere ? first : prefix.find(' ');
}

/// The byte that nginx, Apache or Tomcat means by the escape after a backslash, which is removed.
char take_escape(std::string_view& text) {
  const std::size_t digits = text.starts_with('x') ? 1 : text.starts_with("u00") ? 3 : 0;
  if (digits != 0 && text.size() >= digits + 2) {
    const int high = detail::hex_value(text[digits]);
    const int low = detail::hex_value(text[digits + 1]);
    if (high >= 0 && low >= 0) {
      text.remove_prefix(digits + 2);
      return static_cast<char>(high * 16 + low);
    }
  }
  const std::size_t known = std::string_view("\"\\bfnrtv").find(text.substr(0, 1));
  if (text.empty() || known == nowhere) return '\\';
  text.remove_prefix(1);
  return "\"\\\b\f\n\r\t\v"[known];
}

/// Zero for the "-" or "000" of a request that got no reply.
std::optional<int> read_status(std::string_view word) {
  if (word == "-") return 0;
  if (word.size() != 3 || !std::ranges::all_of(word, detail::is_digit)) return std::nullopt;
  const int status = (word[0] - '0') * 100 + (word[1] - '0') * 10 + (word[2] - '0');
  return status < 100 ? 0 : status;
}

}  // namespace

bool read_request_line(std::string_view line, LoggedRequest& request) {
  request.method = take_word(line);
  const std::size_t space = line.rfind(' ');
  const bool has_version =
      space != nowhere && detail::equals_ignoring_case(line.substr(space, 6), " HTTP/");
  request.target = detail::trim_blanks(has_version ? line.substr(0, space) : line);
  return detail::is_http_token(request.method) && !unless_dash(request.target).empty() &&
         (has_version || line.starts_with('/'));
}

TextLineParser::TextLineParser(std::span<const std::string> headers) {
  for (std::size_t i = 0; i < is_wanted_.size(); ++i)
    is_wanted_[i] = std::ranges::find(headers, trailing_headers[i]) != headers.end();
}

std::optional<Flaw> TextLineParser::parse(std::string_view line, ParsedLine& parsed) {
  // Servers escape the tabs that callers send, so a bare one parts two fields.
  if (line.find('\t') != nowhere) {
    std::ranges::replace(spaced_.assign(line), '\t', ' ');
    line = spaced_;
  }
  // A caller chooses its user name, brackets and all, but cannot put a bare quote in it. So the
  // time is what stands in brackets last before the first quote that follows any.
  const std::size_t quote = find_bare_quote(line, line.find(']'));
  const std::size_t close = line.rfind(']', quote);
  const void* const bracket = close == nowhere ? nullptr : memrchr(line.data(), '[', close);
  if (bracket == nullptr) return Flaw::unknown_format;
  const std::size_t open = static_cast<const char*>(bracket) - line.data();
  const std::optional<Timestamp>& time = times_.read(line.substr(open + 1, close - open - 1));
  if (quote == nowhere) return time ? Flaw::cut_short : Flaw::unknown_format;
  if (!time) return Flaw::no_time;
  parsed.request.time = time->time;
  parsed.request.in_whole_seconds = time->in_whole_seconds;
  if (!read_client(line.substr(0, open), parsed)) return Flaw::no_client;

  std::string_view rest = line.substr(quote);
  const std::optional<std::string_view> request = take_quoted(rest);
  if (!request) return Flaw::cut_short;
  const std::optional<int> status = read_status(take_word(rest));
  if (!status) return rest.empty() ? Flaw::cut_short : Flaw::no_status;
  parsed.request.status = *status;
  if (!read_request_line(unescaped(*request, request_line), parsed.request))
    return Flaw::no_request;
  take_word(rest);
  if (is_wanted_ != decltype(is_wanted_){}) read_headers(rest, parsed);
  return std::nullopt;
}

bool TextLineParser::read_client(std::string_view prefix, ParsedLine& parsed) {
  const std::size_t identity = find_identity(prefix);
  if (identity == nowhere) return false;
  std::string_view before = detail::trim_blanks(prefix.substr(0, identity));
  const std::string_view peer = last_word(before);
  parsed.request.peer = unless_dash(peer);
  // A format may log X-Forwarded-For in the client's place.
  before = detail::trim_blanks(before.substr(0, before.size() - peer.size()));
  if (before.ends_with(',') && is_wanted_[forwarded_for])
    parsed.fields.push_back({trailing_headers[forwarded_for], before});

  std::string_view after = detail::trim_blanks(prefix.substr(identity));
  take_word(after);
  if (after != "-" && after != "\"\"") parsed.request.user = unescaped(after, user);
  return !parsed.request.peer.empty();
}

void TextLineParser::read_headers(std::string_view rest, ParsedLine& parsed) {
  for (const Part part : {referer, user_agent, forwarded_for}) {
    const std::optional<std::string_view> value = take_quoted(rest);
    if (!value) return;
    if (!is_wanted_[part] || unless_dash(*value).empty()) continue;
    // Other formats have a host, a duration or the upstream's address and port here.
    if (part == forwarded_for && !looks_like_address(last_word(*value))) continue;
    parsed.fields.push_back({trailing_headers[part], unescaped(*value, part)});
  }
}

std::string_view TextLineParser::unescaped(std::string_view text, Part part) {
  if (text.find('\\') == nowhere) return text;
  std::string& plain = scratch_[part];
  plain.clear();
  while (!text.empty()) {
    const char c = text.front();
    text.remove_prefix(1);
    plain += c == '\\' ? take_escape(text) : c;
  }
  return plain;
}

}  // namespace sluice::replay
