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

/// Says for whom to ask next: first everybody once, then anybody until the time is up.
class Load {
 public:
  explicit Load(const Options& options)
      : people_(make_people(options.number("people"))), seconds_(options.seconds()) {}

  /// Null at the end of a phase. Thread-safe.
  const Person* next(std::minstd_rand& random) {
    if (timed_) return stopped_ ? nullptr : &people_[random() % people_.size()];
    const std::size_t index = filled_++;
    return index < people_.size() ? &people_[index] : nullptr;
  }

  /// Runs the untimed phase, and waits for the suite to read Redis's CPU clock. `drive` asks until
  /// `next` is null, and returns its `Tally`.
  void fill(auto drive) {
    const Tally tally = drive();
    if (tally.admitted != std::ssize(people_)) {
      throw std::runtime_error("of the first calls, " + std::to_string(tally.refused) +
                               " were refused and " + std::to_string(tally.errors) + " failed");
    }
    std::cout << "ready\n" << std::flush;
    std::cin.get();
    timed_ = true;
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
  std::vector<Person> people_;
  Seconds seconds_;
  std::atomic<std::size_t> filled_ = 0;
  bool timed_ = false;
  std::atomic<bool> stopped_ = false;
};

}  // namespace bench
