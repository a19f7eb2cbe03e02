// Writes the access log of a shop behind a load balancer, and says how rules.yaml should decide it.
#include <zlib.h>

#include <cstdint>
#include <ctime>
#include <memory>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include <fmt/chrono.h>
#include <fmt/format.h>

#include "harness/program.hpp"

namespace {

constexpr std::int64_t abusers = 10;
constexpr int codes_a_day = 20;
constexpr std::string_view agent =
    "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0";

struct Visit {
  std::int64_t caller = 0;
  std::string request{};
  int status = 200;
};

/// Of a hundred, two are logins, one asks for a code, and one is an abuser's that does too.
Visit next_visit(std::mt19937_64& random, std::int64_t callers) {
  const auto below = [&](std::int64_t end) { return static_cast<std::int64_t>(random() % end); };
  const std::int64_t kind = below(100);
  const std::int64_t caller = abusers + below(callers - abusers);
  if (kind == 0) return {below(abusers), "POST /sms/send"};
  if (kind == 1) return {caller, "POST /sms/send"};
  if (kind < 4) return {caller, "POST /login", below(10) == 0 ? 401 : 200};
  if (kind < 40) return {caller, fmt::format("GET /api/products/{}?size=20", below(100'000))};
  return {caller, fmt::format("GET /static/js/chunk-{:04x}.js", below(500))};
}

std::string line_of(const Visit& visit, std::time_t time, std::uint64_t bytes, bool as_json) {
  const std::string client = fmt::format("100.{}.{}.{}", 64 + (visit.caller >> 16),
                                         visit.caller >> 8 & 255, visit.caller & 255);
  if (!as_json) {
    return fmt::format(
        "10.0.0.2 - - [{:%d/%b/%Y:%T} +0000] \"{} HTTP/1.1\" {} {} \"https://shop.example/\" "
        "\"{}\" \"{}\"\n",
        fmt::gmtime(time), visit.request, visit.status, bytes, agent, client);
  }
  return fmt::format(
      R"({{"time_iso8601":"{:%FT%T}+00:00","remote_addr":"10.0.0.2","remote_user":"",)"
      R"("request":"{} HTTP/1.1","status":{},"body_bytes_sent":{},)"
      R"("http_referer":"https://shop.example/","http_user_agent":"{}",)"
      R"("http_x_forwarded_for":"{}"}})"
      "\n",
      fmt::gmtime(time), visit.request, visit.status, bytes, agent, client);
}

bench::Figures write_log(const bench::Options& options) {
  const std::string& format = options.text("format");
  const std::int64_t lines = options.number("lines");
  const std::int64_t rate = options.number("rate");
  const std::int64_t callers = options.number("callers");
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(
      gzopen(options.text("file").c_str(), format == "gzip" ? "wb" : "wbT"), gzclose);
  if (!file) throw std::runtime_error("cannot write " + options.text("file"));
  std::mt19937_64 random(1);
  std::vector<int> codes(callers);
  bench::Tally tally;
  for (std::int64_t i = 0; i < lines; ++i) {
    Visit visit = next_visit(random, callers);
    const bool wants_code = visit.request == "POST /sms/send";
    // A number comes again after 100 seconds at the soonest.
    if (wants_code) visit.request += fmt::format("?mobile={}", 13'800'000'000 + i % (100 * rate));
    if (visit.request == "POST /login") visit.request += fmt::format("?account=u{}", visit.caller);
    tally.count(!wants_code || ++codes[visit.caller] <= codes_a_day);
    // One line in twenty is written up to half a minute after its time.
    const auto delay = static_cast<std::int64_t>(random() % 20 == 0 ? random() % 30 : 0);
    const std::string line =
        line_of(visit, 1'772'323'200 + i / rate - delay, random() % 50'000, format == "json");
    if (gzputs(file.get(), line.c_str()) < 0) throw std::runtime_error("cannot write the log");
  }
  return tally.with({});
}

}  // namespace

int main(int argc, char** argv) { return bench::run_program(argc, argv, write_log); }
