#include <malloc.h>

#include <charconv>
#include <cstdio>
#include <span>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include "simulation/simulation.hpp"

namespace sluice::simulation {
namespace {

constexpr std::string_view usage =
    "simulate [SEEDS [FIRST]]  checks SEEDS runs (100000), from seed FIRST (1)\n"
    "simulate --replay SEED    tells all that happens in one\n";

int replay(std::uint64_t seed) {
  const History history = simulate(seed, {}, true);
  fmt::print("{}", retell(history));
  int status = 0;
  for (const Promise& promise : promises) {
    const auto violation = promise.check(history).violation;
    fmt::print("{}: {}\n", promise.name, violation ? violation->what : "kept");
    status |= int{violation.has_value()};
  }
  return status;
}

/// Tells the first violation in full, and the next few in a line each.
int sweep(std::uint64_t seeds, std::uint64_t first) {
  constexpr int most_told = 8;
  std::int64_t requests = 0;
  std::int64_t admitted = 0;
  std::int64_t messages = 0;
  decltype(History::faults) faults{};
  std::array<std::int64_t, promises.size()> cases{};
  std::array<int, promises.size()> broken{};
  bool has_failed = false;
  for (std::uint64_t seed = first; seed - first < seeds; ++seed) {
    const History history = simulate(seed);
    requests += std::ssize(history.requests);
    admitted += std::ranges::count_if(history.requests, &Request::is_admitted);
    messages += std::ssize(history.messages);
    for (std::size_t i = 0; i < faults.size(); ++i) faults[i] += history.faults[i];
    for (std::size_t i = 0; i < promises.size(); ++i) {
      const Verdict verdict = promises[i].check(history);
      cases[i] += verdict.cases;
      if (!verdict.violation || ++broken[i] > most_told) continue;
      if (std::exchange(has_failed, true)) {
        fmt::print("Seed {}: {}.\n", seed, verdict.violation->what);
      } else {
        fmt::print("{}", report(seed, promises[i], *verdict.violation));
      }
    }
  }
  fmt::print("{:>10} seeds\n{:>10} requests\n{:>10} admitted\n{:>10} messages to the store\n",
             seeds, requests, admitted, messages);
  for (std::size_t i = 0; i < faults.size(); ++i)
    fmt::print("{:>10} {}\n", faults[i], fault_names[i]);
  for (std::size_t i = 0; i < promises.size(); ++i) {
    fmt::print("{:>10} {}; \"{}\" broke in {} seeds\n", cases[i], promises[i].cases,
               promises[i].name, broken[i]);
  }
  return int{has_failed};
}

int run(std::span<char*> arguments) {
  const bool replays = !arguments.empty() && std::string_view(arguments[0]) == "--replay";
  std::vector<std::uint64_t> numbers;
  bool is_valid = replays ? arguments.size() == 2 : arguments.size() <= 2;
  for (const std::string_view text : arguments.subspan(replays ? 1 : 0)) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), numbers.emplace_back());
    is_valid &= error == std::errc() && end == text.end();
  }
  if (!is_valid) {
    fmt::print(stderr, "{}", usage);
    return 2;
  }
  if (replays) return replay(numbers[0]);
  return sweep(numbers.empty() ? 100'000 : numbers[0], numbers.size() < 2 ? 1 : numbers[1]);
}

}  // namespace
}  // namespace sluice::simulation

int main(int count, char** arguments) {
  // Every run makes and frees the same tables, whose pages would otherwise be mapped anew.
  // NOLINTBEGIN(concurrency-mt-unsafe): there is no other thread yet.
  mallopt(M_MMAP_THRESHOLD, 16 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  // NOLINTEND(concurrency-mt-unsafe)
  return sluice::simulation::run({arguments + 1, arguments + count});
}
