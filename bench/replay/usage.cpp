// Runs a line of shell, and says what it took. Python cannot, as its own memory would count.
#include <sys/resource.h>

#include <cstdlib>
#include <stdexcept>

#include "harness/program.hpp"

namespace {

double seconds_of(timeval time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
}

bench::Figures measure_usage(const bench::Options& options) {
  const bench::Clock::time_point start = bench::Clock::now();
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread.
  if (std::system(options.text("command").c_str()) != 0) throw std::runtime_error("it failed");
  const bench::Seconds taken = bench::Clock::now() - start;
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  return {{"seconds", taken.count()},
          {"cpu_seconds", seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime)},
          {"mib", static_cast<double>(usage.ru_maxrss) / 1024}};
}

}  // namespace

int main(int argc, char** argv) { return bench::run_program(argc, argv, measure_usage); }
