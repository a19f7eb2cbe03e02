#include <random>
#include <string>
#include <utility>
#include <vector>

#include "replay/fixture.hpp"
#include "replay/line_parser.hpp"
#include "replay/line_reader.hpp"
#include "replay/timestamp.hpp"

namespace sluice::test {
namespace {

/// Its parts between bars, or the cause of its flaw.
std::string reading_of(const std::string& line) {
  static replay::LineParser parser(
      std::vector<std::string>{"cookie", "referer", "user-agent", "x-forwarded-for"});
  std::vector<char> padded(line.begin(), line.end());
  padded.resize(line.size() + replay::LineReader::padding);
  const replay::ParsedLine& parsed = parser.parse({padded.data(), line.size()});
  if (parsed.flaw) return std::string(replay::cause_of(*parsed.flaw));
  const LoggedRequest& request = parsed.request;
  std::string text =
      fmt::format("{}|{}|{}|{}|{}|{}", (request.time - log_start) / std::chrono::milliseconds(1),
                  request.peer, request.user, request.method, request.target, request.status);
  for (const Field& field : request.fields) text += fmt::format("|{}={}", field.name, field.value);
  return text;
}

#define AT "[01/Mar/2026:00:00:07 +0000]"

const std::vector<std::pair<std::string, std::string>> text_samples{
    {"1.2.3.4 - - " AT R"( "GET /a?b=c HTTP/1.1" 200 -)", "7000|1.2.3.4||GET|/a?b=c|200"},
    {"0:0:0:0:0:0:0:1 - ann " AT R"( "POST /a HTTP/2.0" 401 9 12)",
     "7000|0:0:0:0:0:0:0:1|ann|POST|/a|401"},
    {"::1 - - " AT R"( "GET / HTTP/1.1" 200 5 "http://r/" "curl" "5.6.7.8, ::2" 0.003)",
     "7000|::1||GET|/|200|referer=http://r/|user-agent=curl|x-forwarded-for=5.6.7.8, ::2"},
    {"1.2.3.4 - - " AT R"( "GET / HTTP/1.1" 200 5 "-" "-" "10.0.0.9:8080")",
     "7000|1.2.3.4||GET|/|200"},
    {"1.2.3.4 - - " AT R"( "GET / HTTP/1.1" 200 5 "-" "-" 17 "web@docker" 3ms)",
     "7000|1.2.3.4||GET|/|200"},
    {"shop.example:443 1.2.3.4 - - " AT R"( "GET / HTTP/1.1" 200 5)", "7000|1.2.3.4||GET|/|200"},
    {"10.0.0.1 1.2.3.4 - - " AT R"( "GET / HTTP/1.1" 200 5)", "7000|1.2.3.4||GET|/|200"},
    {"Mar  1 00:00:07 web nginx[12]: 1.2.3.4 - - " AT R"( "GET /" 200 5)",
     "7000|1.2.3.4||GET|/|200"},
    {"INFO [main] AccessLog - 1.2.3.4 - - " AT R"( "GET /" 200 5)", "7000|1.2.3.4||GET|/|200"},
    {"5.6.7.8, 1.2.3.4 - - " AT R"( "GET /" 200 5)",
     "7000|1.2.3.4||GET|/|200|x-forwarded-for=5.6.7.8,"},
    {"1.2.3.4\t-\tann\t" AT "\t\"GET /\"\t200\t5\t\"-\"\t\"curl\"",
     "7000|1.2.3.4|ann|GET|/|200|user-agent=curl"},
    {"1.2.3.4  -  ann  " AT R"(  "GET  /a  HTTP/1.1"  200  5  "-"  "curl")",
     "7000|1.2.3.4|ann|GET|/a|200|user-agent=curl"},
    {R"(1.2.3.4 - - [2026-03-01t00:00:07z] "get /a http/1.1" 200 5)", "7000|1.2.3.4||get|/a|200"},
    {"1.2.3.4 identd ann " AT R"( "GET /" 200 5)", "7000|1.2.3.4|ann|GET|/|200"},
    {R"(1.2.3.4 - "" )" AT R"( "GET /" 401 5)", "7000|1.2.3.4||GET|/|401"},
    {"1.2.3.4 - a [01/Mar/2020:00:00:00 +0000] b " AT R"( "GET /" 200 5)",
     "7000|1.2.3.4|a [01/Mar/2020:00:00:00 +0000] b|GET|/|200"},
    {R"(1.2.3.4 - [01/Mar/2020:00:00:00 +0000] \"GET /x\" 200 )" AT R"( "GET /" 401 5)",
     R"(7000|1.2.3.4|[01/Mar/2020:00:00:00 +0000] "GET /x" 200|GET|/|401)"},
    {"1.2.3.4 - - " AT R"( "GET /\x22\xE4\xB8\xAD HTTP/1.1" 200 5 "-" "a\x5C")",
     "7000|1.2.3.4||GET|/\"中|200|user-agent=a\\"},
    {"1.2.3.4 - - " AT R"( "GET /\" 500 \" HTTP/1.1" 200 5 "a\\" "b\tc")",
     "7000|1.2.3.4||GET|/\" 500 \"|200|referer=a\\|user-agent=b\tc"},
    {R"(1.2.3.4 - - [2026-03-01T08:00:07.25+08:00] "GET /" 000 0)", "7250|1.2.3.4||GET|/|0"},
    {"1.2.3.4 - - " AT R"( "GET / HTTP/1.1" 200 5 "-" "Mozil)", "7000|1.2.3.4||GET|/|200"},
    {"1.2.3.4 - - " AT R"( "GET / HTTP/1.1" 20)", "is cut short"},
    {"1.2.3.4 - - " AT R"( "GET /a)", "is cut short"},
    {"1.2.3.4 - - " AT R"( "-" 408 0 "-" "-")", "has no method and path"},
    {"1.2.3.4 - - " AT R"( "" 400 0 "-" "-")", "has no method and path"},
    {"1.2.3.4 - - " AT R"( "\x16\x03\x01 /" 400 0)", "has no method and path"},
    {"1.2.3.4 - - " AT R"( "null null null" 400 0)", "has no method and path"},
    {"1.2.3.4 - - " AT R"( "GET /" OK 5)", "has no status after its request"},
    {"- - - " AT R"( "GET /" 200 5)", "has no client before its time"},
};

#undef AT

const std::vector<std::pair<std::string, std::string>> json_samples{
    {R"({"time_local":"01/Mar/2026:00:00:07 +0000","remote_addr":"1.2.3.4","remote_user":"",)"
     R"("request":"GET /a HTTP/1.1","status":"200","http_referer":"-","http_user_agent":"curl",)"
     R"("http_x_forwarded_for":"5.6.7.8"})",
     "7000|1.2.3.4||GET|/a|200|user-agent=curl|x-forwarded-for=5.6.7.8"},
    {R"({"time_iso8601":"2026-03-01T00:00:07+00:00","msec":"1772323207.125","remote_addr":"::1",)"
     R"("request_method":"GET","uri":"/a","args":"b=c","status":404,"remote_user":"ann"})",
     "7125|::1|ann|GET|/a?b=c|404"},
    {R"({"time":1772323207,"ip":"::1","method":"GET","uri":"/index.php","request_uri":"/\x22\xE4"})",
     "7000|::1||GET|/\"%E4|0"},
    {"{\"time\":1772323207500,\"ip\":\"::1\",\"method\":\"GET\",\"url\":\"/\xFF\"}",
     "7500|::1||GET|/%FF|0"},
    {R"({"level":"info","ts":1772323207.5,"request":{"remote_ip":"1.2.3.4","client_ip":"5.6.7.8",)"
     R"("method":"GET","uri":"/a?b","headers":{"User-Agent":["curl"],"Cookie":["REDACTED"],)"
     R"("X-Forwarded-For":["9.9.9.9","5.6.7.8"],"Status":["500"]}},"user_id":"ann","status":200})",
     "7500|1.2.3.4|ann|GET|/"
     "a?b|200|user-agent=curl|x-forwarded-for=9.9.9.9|x-forwarded-for=5.6.7.8"},
    {R"({"ClientAddr":"10.0.0.1:4711","ClientHost":"5.6.7.8","ClientUsername":"-","DownstreamStatus":429,)"
     R"("RequestMethod":"PUT","RequestPath":"/a?b","StartUTC":"2026-03-01T00:00:07.123456789Z",)"
     R"("request_User-Agent":"curl","time":"2026-03-01T00:00:09Z"})",
     "7123|10.0.0.1:4711||PUT|/a?b|429|user-agent=curl|x-forwarded-for=5.6.7.8"},
    {R"({"ClientAddr":"[::1]:4711","ClientHost":"::1","RequestMethod":"GET","RequestPath":"/",)"
     R"("StartUTC":"2026-03-01T00:00:07Z"})",
     "7000|[::1]:4711||GET|/|0"},
    {R"({"start_time":"2026-03-01T00:00:07.001Z","method":"GET","path":"/a","response_code":200,)"
     R"("downstream_remote_address":"1.2.3.4:4711","x_forwarded_for":null,"user_agent":"curl"})",
     "7001|1.2.3.4:4711||GET|/a|200|user-agent=curl"},
    {R"({"start_time":"2026-03-01T00:00:07Z","method":"GET","path":"/","x_forwarded_for":"::2, ::3"})",
     "7000|::3||GET|/|0|x-forwarded-for=::2, ::3"},
    {R"({"log":"::1 - - [01/Mar/2026:00:00:07 +0000] \"GET /\" 200 5\n","time":"2026-03-01T00:00:09Z"})",
     "7000|::1||GET|/|200"},
    {R"(2026-03-01T00:00:09Z stdout F {"time":1772323207,"ip":"::1","request":"GET /"})",
     "7000|::1||GET|/|0"},
    {R"({"time":1772323207,"ip":"::1","request":"GET /"},)", "7000|::1||GET|/|0"},
    {R"({"level":"info","ts":1772323207.5,"msg":"serving"})", "has no method and path"},
    {R"({"time":1772323207,"ip":"::1","requ)", "is cut short"},
    {R"({'time': 1772323207})", "is not valid JSON"},
};

TEST(Formats, TextLinesAreRead) {
  for (const auto& [line, reading] : text_samples) EXPECT_EQ(reading_of(line), reading) << line;
}

TEST(Formats, JsonLinesAreRead) {
  for (const auto& [line, reading] : json_samples) EXPECT_EQ(reading_of(line), reading) << line;
}

TEST(Formats, ADamagedLineDoesNotAffectTheNext) {
  std::mt19937 random(11);
  for (const auto* samples : {&text_samples, &json_samples}) {
    for (const auto& [line, reading] : *samples) {
      for (int round = 0; round < 60; ++round) {
        std::string damaged = line;
        constexpr std::string_view marks = "\"\\[]{} -,x";
        damaged[random() % line.size()] = marks[random() % marks.size()];
        damaged.erase(random() % line.size(), random() % 2 == 0 ? 3 : line.size());
        (void)reading_of(damaged);
        ASSERT_EQ(reading_of(line), reading) << damaged;
      }
    }
  }
}

TEST(Formats, TimesAreReadInTheirZones) {
  for (const char* text :
       {"01/Mar/2026:08:00:00 +0800", "28/feb/2026:18:30:00 -0530", "2026-03-01 00:00:00",
        "2026-03-01T01:00:00+01", "2026-03-01T00:00:00,0000009Z", "1772323200", "1772323200000",
        "1772323200000000", "1772323200000000000"})
    EXPECT_EQ(replay::parse_timestamp(text).value().time, log_start) << text;
  for (const char* text :
       {"29/Feb/2026:00:00:00 +0000", "01/Mrz/2026:00:00:00 +0100", "03/01/2026 00:00:00",
        "2026-03-01T24:00:00Z", "2026-03-01T00:00:00 CST", "2026-03-01", "9999-01-01T00:00:00Z",
        "1969-12-31T23:59:59Z", "0.000000123", "1.0000e+300"})
    EXPECT_FALSE(replay::parse_timestamp(text)) << text;
}

}  // namespace
}  // namespace sluice::test
