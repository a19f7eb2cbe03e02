#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <iostream>
#include <random>
#include <sstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "harness/people.hpp"
#include "harness/program.hpp"

// The load that every C++ client of Redis is put under.
namespace bench {

inline constexpr std::size_t caller_count = 64;

struct SubjectLimit {
  std::string subject;
  std::chrono::seconds per;
};

/// Reads `limits=ip:3600,user:60`.
inline std::vector<SubjectLimit> read_limits(const Options& options) {
  std::vector<SubjectLimit> limits;
  std::istringstream list(options.text("limits"));
  for (std::string subject, per;
       std::getline(list, subject, ':') && std::getline(list, per, ',');) {
    limits.push_back({subject, std::chrono::seconds(std::stoll(per))});
  }
  return limits;
}

/// Says for whom to ask next: first everybody once, then until the time is up anybody, in `order`
/// `uniform` or `zipf`. In order `new`, nobody asks twice, and a tenth come before the clock
/// starts.
class Load {
 public:
  explicit Load(const Options& options)
      : people_(make_people(options.number("people"))),
        are_new_(options.text("order") == "new"),
        first_(are_new_ ? people_.size() / 10 : people_.size()),
        seconds_(options.seconds()) {
    if (options.text("order") == "zipf") draw_zipf();
  }

  /// Null at the end of a phase. Thread-safe.
  const Person* next(std::minstd_rand& random) {
    if (stopped_) return nullptr;
    if (!timed_ || are_new_) {
      const std::size_t index = asked_++;
      return index < (timed_ ? people_.size() : first_) ? &people_[index] : nullptr;
    }
    const auto below = [&](std::size_t size) { return random() * size >> 31; };
    return &people_[draws_.empty() ? below(people_.size()) : draws_[below(draws_.size())]];
  }

  /// Runs the untimed phase, and waits for the suite to read Redis's CPU clock. `drive` asks until
  /// `next` is null, and returns its `Tally`.
  void fill(auto drive) {
    const Tally tally = drive();
    if (std::cmp_not_equal(tally.admitted, first_)) {
      throw std::runtime_error("of the first calls, " + std::to_string(tally.refused) +
                               " were refused and " + std::to_string(tally.errors) + " failed");
    }
    std::cout << "ready\n" << std::flush;
    std::cin.get();
    timed_ = true;
    asked_ = first_;
  }

  Figures time(auto drive) {
    const auto start = Clock::now();
    const std::jthread timer([this] {
      std::this_thread::sleep_for(seconds_);
      stopped_ = true;
    });
    const Tally tally = drive();
    return tally.with({{"seconds", Seconds(Clock::now() - start).count()}});
  }

  /// Both phases for one blocking caller, with how long its calls took.
  Figures time_alone(auto ask) {
    std::vector<Seconds> waits;
    const auto drive = [&] {
      waits.clear();
      Tally tally;
      std::minstd_rand random;
      while (const Person* person = next(random)) {
        const auto start = Clock::now();
        ask(*person, tally);
        waits.emplace_back(Clock::now() - start);
      }
      return tally;
    };
    fill(drive);
    Figures figures = time(drive);
    figures.merge(percentiles(waits));
    return figures;
  }

 private:
  /// The nth person asks 1/n as often as the first.
  void draw_zipf() {
    std::discrete_distribution<std::uint32_t> rank(
        people_.size(), 0, static_cast<double>(people_.size()),
        [](double middle) { return 1 / (middle + 0.5); });
    std::seed_seq seed{people_.size()};
    std::minstd_rand random(seed);
    draws_.resize(4 * people_.size());
    std::ranges::generate(draws_, [&] { return rank(random); });
  }

  std::vector<Person> people_;
  bool are_new_;
  /// How many ask before the clock starts.
  std::size_t first_;
  /// Empty if all are as likely.
  std::vector<std::uint32_t> draws_;
  Seconds seconds_;
  std::atomic<std::size_t> asked_ = 0;
  bool timed_ = false;
  std::atomic<bool> stopped_ = false;
};

}  // namespace bench
