// Access logs, of which callers write a part.
#include <simdjson.h>

#include <algorithm>

#include "fuzz/target.hpp"
#include "replay/line_parser.hpp"
#include "replay/line_reader.hpp"
#include "replay/packed_request.hpp"
#include "replay/replay.hpp"
#include "support/temp_dir.hpp"

namespace sluice::fuzz {
namespace {

constexpr std::string_view replayed_rules = R"(
trusted_proxies: [10.0.0.0/8]
phone_country: 86
user: { header: X-User }
policies:
  site:
    match: /**
    deny: [192.0.2.9, header.User-Agent=bot]
    limits:
      - { key: user or ip, count: 2, per: 100ms, algorithm: leaky_bucket, max_wait: 1s }
      - { key: header.Referer + cookie.id, count: 1, dry_run: true }
      - { key: global, count: 9, per: 1d, algorithm: fixed_window, align: Asia/Shanghai }
  sms:
    match: POST /sms/{kind}
    failure: { status: 4xx }
    limits:
      - { key: phone(param.mobile), count: 1, ban: 1m }
      - { key: ip + path.kind, count: 1, counts: failures, ban: 1h }
      - { key: request, count: 1 }
)";

const std::vector<std::string> sample_log_lines{
    R"(192.0.2.1 - ann [01/Mar/2026:00:00:07 +0800] "POST /sms/a?mobile=13800000000 HTTP/1.1" 401 -)",
    R"(shop:443 10.0.0.1 - - [01/Mar/2026:00:00:08 +0000] "GET /\x22 HTTP/1.1" 200 5 "<b>\x1B" "bot" "::1, ::2")",
    R"({"msec":"1772323207.125","remote_addr":"::1","request_method":"GET","uri":"/\xE4","args":"a","status":"200","http_cookie":"id=1"})",
    R"({"ts":1772323207.5,"request":{"remote_ip":"10.0.0.1","method":"GET","uri":"/","headers":{"X-User":["a"],"X-Forwarded-For":["::1"]}},"status":200})",
    R"({"ClientAddr":"[::1]:4711","ClientHost":"::1","RequestMethod":"GET","RequestPath":"/","StartUTC":"2026-03-01T00:00:07Z"})",
    R"({"log":"::1 - - [01/Mar/2026:00:00:07 +0000] \"GET /\" 200 5\n","time":"2026-03-01T00:00:09Z"})",
    R"(2026-03-01T00:00:09Z stdout F {"time":1772323207,"ip":"::1","request":"GET /"})",
    R"({"time":"2026-03-01T00:00:01.000001Z","method":"POST","path":"/sms/a","ip":"fd00:1:2:3::","fields":{"param.mobile":"aaaa"},"outcome":"refused","status":429})",
    R"({"time":"2026-03-01T00:00:01.000002Z","dropped":15})"};

/// All that the parser makes of a line, as bytes.
std::string packed_reading(replay::LineParser& parser, std::string_view line) {
  std::vector<char> padded(line.size() + replay::LineReader::padding);
  std::ranges::copy(line, padded.begin());
  const replay::ParsedLine& parsed = parser.parse({padded.data(), line.size()});
  if (parsed.flaw) return "flaw " + std::to_string(static_cast<int>(*parsed.flaw));
  if (parsed.dropped) return "dropped " + std::to_string(*parsed.dropped);
  require(!parsed.request.method.empty() && !parsed.request.target.empty(),
          "a request has a method and a target");
  std::string packed;
  replay::append_packed(packed, parsed.request);
  return packed;
}

void read_log_line(std::string_view line) {
  static const std::vector<std::string> headers{"cookie", "referer", "user-agent",
                                                "x-forwarded-for"};
  static replay::LineParser used(headers);
  replay::LineParser fresh(headers);
  require(packed_reading(used, line) == packed_reading(fresh, line),
          "a line is read the same whatever came before it");
}

void require_text_stays_text(const replay::Report& report) {
  const std::string table = as_table(report);
  const auto is_control = [](unsigned char c) { return (c < ' ' && c != '\n') || c == 0x7F; };
  require(simdjson::validate_utf8(table) && std::ranges::none_of(table, is_control),
          "the table cannot steer a terminal");
  simdjson::dom::parser parser;
  require(parser.parse(as_json(report)).error() == simdjson::SUCCESS, "the JSON is valid");
  require(as_html(report).find("<b>\\") == std::string::npos, "the page has no caller's markup");
}

void replay_log_file(std::string_view bytes) {
  static const Rules rules = parse_rules(replayed_rules);
  static const test::TempDir directory;
  try {
    require_text_stays_text(
        replay::replay(rules, {.logs = {directory.write("log", bytes)}, .horizon_memory = 1000}));
  } catch (const replay::LogError& error) {
    require(std::string_view(error.what()).starts_with(directory.path().native()),
            "an error names the log");
  }
}

}  // namespace

std::vector<Target> log_targets() {
  std::string all;
  for (const std::string& line : sample_log_lines) all += line + '\n';
  return {{"log_line", read_log_line, sample_log_lines},
          {"log_file", replay_log_file, {all, all + all}}};
}

}  // namespace sluice::fuzz
