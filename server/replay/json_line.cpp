#include "replay/json_line.hpp"

#include <simdjson.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <vector>

#include <fmt/format.h>

#include "replay/line_reader.hpp"
#include "replay/timestamp.hpp"
#include "text/header_value.hpp"

namespace sluice::replay {
namespace {

namespace dom = simdjson::dom;

static_assert(LineReader::padding >= simdjson::SIMDJSON_PADDING);

enum class Slot : std::uint8_t {
  time,
  peer,
  forwarded_for,
  user,
  request,
  method,
  target,
  path,
  query,
  status,
  headers,
  outcome,
  pseudonyms,
  dropped,
  wrapped,
  count
};

/// The names for each slot, the best first, as `plain_name` writes them.
constexpr std::array<std::string_view, static_cast<std::size_t>(Slot::count)> slot_names{
    "msec ts start_time startutc time_iso8601 time_local @timestamp timestamp time",
    "remote_addr remote_ip clientaddr downstream_remote_address remote_address remoteaddr "
    "remoteip client_ip clientip ip remote_host client",
    // Traefik puts the header, if there is one, in place of the client's host.
    "http_x_forwarded_for x_forwarded_for request_x_forwarded_for xff clienthost",
    "remote_user user_id clientusername user",
    "request",
    "request_method method requestmethod",
    "request_uri requestpath url request_url",
    "path uri",
    "args query_string request_query query",
    "status downstreamstatus response_code status_code",
    "headers",
    "outcome",
    "fields",
    "dropped",
    "log",
};

std::string plain_name(std::string_view name) {
  std::string plain = detail::lower_case(name);
  std::ranges::replace(plain, '-', '_');
  return plain;
}

/// What a member of some name is good for.
struct Meaning {
  std::string name{};
  std::optional<Slot> slot{};
  /// The lowest wins its slot.
  int rank = 0;
  /// The wanted header that it holds, if any.
  std::string_view header{};
};

/// Empty unless it is text that the logger has not withheld.
std::string_view text_in(dom::element value) {
  std::string_view text;
  if (value.get(text) != simdjson::SUCCESS || text == "REDACTED") return {};
  return unless_dash(text);
}

/// Of such as "10.0.0.1:4711" or "[::1]:4711".
std::string_view without_port(std::string_view peer) {
  return peer.starts_with('[') ? peer.substr(1, peer.find(']') - 1)
                               : peer.substr(0, peer.find(':'));
}

/// nginx writes \x22 unless told `escape=json`, and bytes that are not UTF-8 if told so.
std::string with_json_escapes(std::string_view line) {
  std::string mended;
  for (std::size_t i = 0; i < line.size(); ++i) {
    const auto byte = static_cast<unsigned char>(line[i]);
    if (byte >= 0x80) {
      mended += fmt::format("%{:02X}", byte);
    } else if (line.substr(i).starts_with("\\x") && i + 2 < line.size()) {
      mended += line[++i + 1] < '8' ? "\\u00" : "%";
    } else {
      mended += line[i];
      if (byte == '\\' && i + 1 < line.size()) mended += line[++i];
    }
  }
  return mended;
}

}  // namespace

class JsonLineParser::Impl {
 public:
  explicit Impl(std::span<const std::string> headers) : headers_(headers.begin(), headers.end()) {}

  std::optional<Flaw> parse(std::string_view line, ParsedLine& parsed) {
    slots_ = {};
    position_ = 0;
    dom::object members;
    if (parser_.parse(line.data(), line.size(), false).get(members) != simdjson::SUCCESS &&
        parser_.parse(with_json_escapes(line)).get(members) != simdjson::SUCCESS)
      return line.ends_with('}') ? Flaw::bad_json : Flaw::cut_short;
    collect(members, parsed);
    if (const auto nested = object(Slot::request)) collect(*nested, parsed);
    if (const auto headers = object(Slot::headers)) collect(*headers, parsed, Only::headers);

    const std::optional<Timestamp> time = read_time();
    if (!time) return Flaw::no_time;
    parsed.request.time = time->time;
    parsed.request.in_whole_seconds = time->in_whole_seconds;
    if (!read_request(parsed.request)) {
      if (const std::int64_t dropped = number(Slot::dropped); dropped > 0) parsed.dropped = dropped;
      return parsed.dropped ? std::nullopt : std::optional(Flaw::no_request);
    }
    const std::int64_t status = number(Slot::status);
    parsed.request.status = status >= 100 && status < 1000 ? static_cast<int>(status) : 0;
    parsed.request.peer = text(Slot::peer);
    const std::string_view outcome = text(Slot::outcome);
    outcome == "admitted" || outcome == "refused" ? read_decision(parsed) : read_caller(parsed);
    return std::nullopt;
  }

  [[nodiscard]] std::string_view text(Slot slot) const {
    const Found& found = slots_[static_cast<std::size_t>(slot)];
    return found.rank == 0 ? std::string_view() : text_in(found.value);
  }

 private:
  enum class Only { anything, headers };
  struct Found {
    dom::element value{};
    /// Zero while the slot is empty.
    int rank = 0;
  };

  void collect(dom::object members, ParsedLine& parsed, Only only = Only::anything) {
    for (const auto [name, value] : members) {
      const Meaning& meaning = meaning_of(name);
      if (!meaning.header.empty()) add_header(meaning.header, value, parsed);
      if (!meaning.slot || only == Only::headers) continue;
      Found& found = slots_[static_cast<std::size_t>(*meaning.slot)];
      const bool is_blank = value.is_null() || (value.is_string() && text_in(value).empty());
      if (!is_blank && (found.rank == 0 || meaning.rank < found.rank))
        found = {value, meaning.rank};
    }
  }

  static void add_header(std::string_view name, dom::element value, ParsedLine& parsed) {
    const auto add = [&](dom::element item) {
      if (!text_in(item).empty()) parsed.fields.push_back({name, text_in(item)});
    };
    dom::array list;
    if (value.get(list) != simdjson::SUCCESS) return add(value);
    for (const dom::element item : list) add(item);
  }

  /// Most lines have the members of the line before, in its order.
  const Meaning& meaning_of(std::string_view name) {
    if (position_ == recent_.size()) recent_.push_back(nullptr);
    const Meaning*& recent = recent_[position_++];
    if (recent != nullptr && recent->name == name) return *recent;
    auto known = meanings_.find(name);
    if (known == meanings_.end()) {
      constexpr std::size_t most_names = 4096;
      if (meanings_.size() == most_names) {
        meanings_.clear();
        std::ranges::fill(recent_, nullptr);
      }
      known = meanings_.emplace(name, work_out_meaning(name)).first;
    }
    return *(recent = &known->second);
  }

  [[nodiscard]] Meaning work_out_meaning(std::string_view name) const {
    Meaning meaning{.name = std::string(name)};
    const std::string plain = plain_name(name);
    for (std::size_t slot = 0; slot < slot_names.size(); ++slot) {
      int rank = 1;
      for (std::string_view names = slot_names[slot]; !names.empty(); ++rank) {
        if (detail::take_until(names, ' ') != plain) continue;
        meaning.slot = static_cast<Slot>(slot);
        meaning.rank = rank;
      }
    }
    for (const std::string& header : headers_) {
      const std::string bare = plain_name(header);
      if (plain == bare || plain == "http_" + bare || plain == "request_" + bare)
        meaning.header = header;
    }
    return meaning;
  }

  template <class Value>
  [[nodiscard]] std::optional<Value> get(Slot slot) const {
    const Found& found = slots_[static_cast<std::size_t>(slot)];
    Value value{};
    if (found.rank == 0 || found.value.get(value) != simdjson::SUCCESS) return std::nullopt;
    return value;
  }
  [[nodiscard]] std::optional<dom::object> object(Slot slot) const {
    return get<dom::object>(slot);
  }

  /// Written as a number or as text; zero if it is neither.
  [[nodiscard]] std::int64_t number(Slot slot) const {
    std::int64_t value = get<std::int64_t>(slot).value_or(0);
    const std::string_view digits = text(slot);
    std::from_chars(digits.begin(), digits.end(), value);
    return value;
  }

  [[nodiscard]] std::optional<Timestamp> read_time() {
    const std::optional<double> number = get<double>(Slot::time);
    if (!number) return times_.read(text(Slot::time));
    std::optional<Timestamp> time = from_unix_time(*number);
    if (time && !get<std::int64_t>(Slot::time)) time->in_whole_seconds = false;
    return time;
  }

  bool read_request(LoggedRequest& request) {
    // The request line is as the client sent it, where the others may have been rewritten.
    if (read_request_line(text(Slot::request), request)) return true;
    request.method = text(Slot::method);
    request.target = text(Slot::target);
    if (request.target.empty()) request.target = text(Slot::path);
    if (request.target.empty()) request.target = text(Slot::request);
    if (!detail::is_http_token(request.method) || request.target.empty()) return false;
    std::string_view query = text(Slot::query);
    query.remove_prefix(query.starts_with('?'));
    if (!query.empty() && request.target.find('?') == std::string_view::npos)
      request.target = target_.assign(request.target).append("?").append(query);
    return true;
  }

  void read_caller(ParsedLine& parsed) const {
    constexpr std::string_view header = "x-forwarded-for";
    parsed.request.user = text(Slot::user);
    const std::string_view forwarded = text(Slot::forwarded_for);
    if (forwarded.empty()) return;
    if (parsed.request.peer.empty())
      parsed.request.peer = detail::trim_blanks(forwarded.substr(forwarded.rfind(',') + 1));
    // A list that only repeats the peer names nobody behind it.
    const std::string_view peer = parsed.request.peer;
    const bool repeats_peer = forwarded == peer || forwarded == without_port(peer);
    const bool has_header = std::ranges::count(parsed.fields, header, &Field::name) > 0;
    if (!repeats_peer && !has_header && std::ranges::count(headers_, header) > 0)
      parsed.fields.push_back({header, forwarded});
  }

  void read_decision(ParsedLine& parsed) const {
    parsed.request.is_masked = true;
    parsed.fields.clear();
    if (const auto pseudonyms = object(Slot::pseudonyms)) {
      for (const auto [name, value] : *pseudonyms) parsed.fields.push_back({name, text_in(value)});
    }
  }

  const std::vector<std::string> headers_;
  dom::parser parser_;
  std::map<std::string, Meaning, std::less<>> meanings_;
  /// By a member's position in the line.
  std::vector<const Meaning*> recent_;
  std::size_t position_ = 0;
  std::array<Found, slot_names.size()> slots_{};
  std::string target_;
  TimestampReader times_;
};

JsonLineParser::JsonLineParser(std::span<const std::string> headers)
    : impl_(std::make_unique<Impl>(headers)) {}
JsonLineParser::~JsonLineParser() = default;

std::optional<Flaw> JsonLineParser::parse(std::string_view line, ParsedLine& parsed) {
  return impl_->parse(line, parsed);
}

std::string_view JsonLineParser::wrapped_line() const { return impl_->text(Slot::wrapped); }

}  // namespace sluice::replay
