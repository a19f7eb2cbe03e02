// The state file.
#include <chrono>
#include <cstdint>
#include <cstring>
#include <filesystem>

#include <boost/crc.hpp>

#include "fuzz/target.hpp"
#include "support/temp_dir.hpp"

namespace sluice::fuzz {
namespace {

/// With the offsets of docs/state.md. A fuzzer would otherwise never get past the checksums.
std::string with_right_checksums(std::string file) {
  constexpr std::size_t header_size = 137;
  if (file.size() < header_size) return file;
  const auto put = [&](std::size_t at, auto number) {
    std::memcpy(&file[at], &number, sizeof number);
  };
  const auto checksum = [&](std::size_t from, std::size_t to) -> std::uint32_t {
    boost::crc_32_type sum;
    sum.process_bytes(file.data() + from, to - from);
    return sum.checksum();
  };
  put(12, std::uint64_t{file.size() - header_size});
  put(20, checksum(header_size, file.size()));
  put(header_size - 4, checksum(0, header_size - 4));
  return file;
}

/// Has a table of every kind.
Rules rules_kept_in(const std::filesystem::path& file) {
  static const Rules of_every_kind = parse_rules(R"(
policies:
  a:
    idempotent: { key: param.id }
    lock: { key: param.id, wait: 0s }
    limits:
      - { key: ip, count: 2, ban: 1m }
      - { key: ip, algorithm: token_bucket }
      - { key: param.id, algorithm: token_bucket, warm_up: 9s })");
  Rules rules = of_every_kind;
  rules.store = StoreOptions{.file = file.string(), .save_every = std::chrono::hours(1)};
  return rules;
}

std::string state_after_some_calls() {
  const test::TempDir files;
  {
    Engine engine = quiet_engine();
    engine.load(rules_kept_in(files.path() / "state"));
    for (const char* id : {"1", "2", "3"}) {
      Permit permit = engine.guard("a").admit(Call{.ip = "203.0.113.5", .params = {{"id", id}}});
      if (permit) permit.finish(Outcome::success);
    }
  }
  return test::read_file(files.path() / "state");
}

void start_and_stop_on(std::string_view input) {
  const test::TempDir files;
  const std::string bytes = with_right_checksums(std::string(input));
  bool is_given_up = false;
  {
    Engine engine(
        {.clock = std::make_shared<ManualClock>(), .log = [&](LogLevel, std::string_view line) {
           if (line.ends_with("start afresh")) is_given_up = true;
         }});
    engine.load(rules_kept_in(files.write("state", bytes)));
  }
  const std::filesystem::path aside = files.path() / "state.unusable-1";
  require(exists(aside) == is_given_up, "a file that is not used is reported and set aside");
  require(!is_given_up || test::read_file(aside) == bytes, "what is set aside is unchanged");
}

}  // namespace

std::vector<Target> state_targets() {
  return {{"state_file", start_and_stop_on, {state_after_some_calls()}}};
}

}  // namespace sluice::fuzz
