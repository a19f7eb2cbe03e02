#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <future>
#include <iomanip>
#include <iostream>
#include <map>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

// How a benchmark program talks to run.py: `name=value` arguments in, one line of JSON out.
namespace bench {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;
using Figures = std::map<std::string, double>;

class Options {
 public:
  explicit Options(std::span<char*> arguments) {
    for (const std::string_view argument : arguments) {
      const std::size_t equals = argument.find('=');
      values_.emplace(argument.substr(0, equals), argument.substr(equals + 1));
    }
  }

  [[nodiscard]] const std::string& text(const std::string& name) const {
    if (!values_.contains(name)) throw std::invalid_argument("give " + name + "=VALUE");
    return values_.at(name);
  }
  [[nodiscard]] std::int64_t number(const std::string& name) const {
    return std::stoll(text(name));
  }
  [[nodiscard]] Seconds seconds() const { return Seconds(std::stod(text("seconds"))); }

 private:
  std::map<std::string, std::string> values_;
};

/// How the timed calls were decided, for the suite to check.
struct Tally {
  std::int64_t admitted = 0;
  std::int64_t refused = 0;
  std::int64_t errors = 0;

  void count(bool admit) { ++(admit ? admitted : refused); }
  [[nodiscard]] double calls() const { return static_cast<double>(admitted + refused + errors); }

  Tally& operator+=(const Tally& other) {
    admitted += other.admitted;
    refused += other.refused;
    errors += other.errors;
    return *this;
  }

  [[nodiscard]] Figures with(Figures figures) const {
    figures["admitted"] = static_cast<double>(admitted);
    figures["refused"] = static_cast<double>(refused);
    figures["errors"] = static_cast<double>(errors);
    return figures;
  }
};

inline Figures percentiles(std::vector<Seconds>& waits) {
  std::ranges::sort(waits);
  return {{"p50_us", waits.at(waits.size() / 2).count() * 1e6},
          {"p99_us", waits.at(waits.size() * 99 / 100).count() * 1e6}};
}

/// Runs `work(index)` on each of `count` threads, and adds up what they return.
Tally on_threads(std::size_t count, auto work) {
  std::vector<std::future<Tally>> threads(count);
  for (std::size_t index = 0; index < count; ++index) {
    threads[index] = std::async(std::launch::async, work, index);
  }
  Tally tally;
  for (auto& thread : threads) tally += thread.get();
  return tally;
}

/// The whole of a `main`.
inline int run_program(int argc, char** argv, Figures (*measure)(const Options&)) {
  try {
    char separator = '{';
    for (const auto& [name, value] : measure(Options(std::span(argv, argc).subspan(1)))) {
      std::cout << separator << std::quoted(name) << ':' << std::setprecision(17) << value;
      separator = ',';
    }
    std::cout << "}\n" << std::flush;
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}

}  // namespace bench
