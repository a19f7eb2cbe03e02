#pragma once

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <fstream>
#include <span>
#include <stdexcept>

#include "harness/program.hpp"

namespace bench {

/// Lets no later instruction start until the earlier ones are done. A memory fence would not stop
/// the next call's loads from being started speculatively.
inline void fence() {
#if defined(__x86_64__)
  asm volatile("lfence" ::: "memory");
#else
  asm volatile("dsb ld; isb" ::: "memory");
#endif
}

/// Times calls in batches, tight and fenced by turns, so that both meet the same state.
class Stopwatch {
 public:
  template <class Item, class Decide>
  void time(std::span<const Item> items, Decide decide) {
    constexpr std::size_t batch = 2500;
    for (std::size_t first = 0; first < items.size(); first += batch) {
      const auto part = items.subspan(first, std::min(batch, items.size() - first));
      if (tight_.tally.calls() <= fenced_.tally.calls()) {
        tight_.add(part, decide, [] {});
      } else {
        fenced_.add(part, decide, [] { fence(); });
      }
    }
  }

  [[nodiscard]] Seconds elapsed() const { return tight_.elapsed + fenced_.elapsed; }

  [[nodiscard]] Figures with(Figures figures = {}) const {
    figures["ns"] = tight_.nanoseconds();
    figures["fenced_ns"] = fenced_.nanoseconds();
    Tally both = tight_.tally;
    both += fenced_.tally;
    return both.with(figures);
  }

 private:
  struct Total {
    Tally tally;
    Seconds elapsed{};

    void add(auto items, auto& decide, auto after_each) {
      std::int64_t admitted = 0;
      const auto start = Clock::now();
      for (const auto& item : items) {
        admitted += decide(item);
        after_each();
      }
      elapsed += Clock::now() - start;
      tally += {.admitted = admitted, .refused = std::ssize(items) - admitted};
    }
    [[nodiscard]] double nanoseconds() const { return elapsed.count() * 1e9 / tally.calls(); }
  };

  Total tight_;
  Total fenced_;
};

/// Times each of an unbroken run of calls, from the end of the one before.
class Stalls {
 public:
  void count(bool admitted) {
    const auto now = Clock::now();
    longest_ = std::max<Seconds>(longest_, now - last_);
    slow_ += now - last_ > std::chrono::milliseconds(1);
    last_ = now;
    tally_.count(admitted);
  }

  [[nodiscard]] Seconds elapsed() const { return last_ - first_; }

  [[nodiscard]] Figures figures() const {
    return tally_.with({{"ns", elapsed().count() * 1e9 / tally_.calls()},
                        {"longest_us", longest_.count() * 1e6},
                        {"slow", static_cast<double>(slow_)}});
  }

 private:
  Tally tally_;
  Clock::time_point first_ = Clock::now();
  Clock::time_point last_ = first_;
  Seconds longest_{};
  std::int64_t slow_ = 0;
};

/// Without what the allocator holds free.
inline double resident_bytes() {
  malloc_trim(0);
  double pages = 0;
  if (!(std::ifstream("/proc/self/statm") >> pages >> pages)) {
    throw std::runtime_error("cannot read /proc/self/statm");
  }
  return pages * getpagesize();
}

}  // namespace bench
