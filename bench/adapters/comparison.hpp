#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <sluice/checkpoint.hpp>

#include "harness/people.hpp"
#include "harness/program.hpp"

namespace bench {

inline constexpr const char* order_path = "/shop.Shop/Order";
inline constexpr const char* order_body = R"({"sku":"7"})";
inline constexpr std::array<std::array<const char*, 2>, 6> order_headers{{
    {"Host", "shop.test"},
    {"User-Agent", "Mozilla/5.0 (X11; Linux x86_64)"},
    {"Accept", "application/json"},
    {"Accept-Encoding", "gzip"},
    {"Content-Type", "application/json"},
    {"Content-Length", "11"},
}};
/// What a reply gains if a limit has counted its request.
inline constexpr std::size_t quota_headers = 3;

/// Times one handler, bare and behind one limit that admits every call, by turns.
class Comparison {
 public:
  /// `policy=file` loads the limit with the rules, and `policy=code` declares it.
  explicit Comparison(const Options& options)
      : checkpoint_(make_checkpoint(options.text("policy"))), seconds_(options.seconds()) {}

  [[nodiscard]] const sluice::Checkpoint& checkpoint() const { return checkpoint_; }
  [[nodiscard]] bool is_over() const { return bare_ + guarded_ >= seconds_; }
  /// The address of the next of 10,000 callers.
  [[nodiscard]] const std::string& next_peer() { return people_[next_++ % people_.size()].ip; }

  /// Each side returns whether its handler answered as it should.
  void time(std::int64_t calls, const auto& bare, const auto& guarded) {
    Tally of_bare;
    const auto start = Clock::now();
    for (std::int64_t i = 0; i < calls; ++i) of_bare.count(bare());
    const auto middle = Clock::now();
    for (std::int64_t i = 0; i < calls; ++i) tally_.count(guarded());
    guarded_ += Clock::now() - middle;
    bare_ += middle - start;
    tally_.errors += of_bare.refused;
  }

  [[nodiscard]] Figures figures() const {
    const auto each = [&](Seconds total) { return total.count() * 1e9 / tally_.calls(); };
    return tally_.with({{"bare_ns", each(bare_)},
                        {"guarded_ns", each(guarded_)},
                        {"added_ns", each(guarded_ - bare_)}});
  }

  [[nodiscard]] Figures run(const auto& bare, const auto& guarded) {
    while (!is_over()) time(1000, bare, guarded);
    return figures();
  }

 private:
  sluice::Checkpoint make_checkpoint(const std::string& where) {
    sluice::Policy policy{.limits = {{.key = "ip", .count = 1'000'000'000}}};
    if (where == "code") return {engine_, "order", policy};
    policy.match = {std::string("POST ") + order_path};
    engine_.load({.policies = {{"order", policy}}});
    return engine_;
  }

  sluice::Engine engine_;
  sluice::Checkpoint checkpoint_;
  Seconds seconds_;
  std::vector<Person> people_ = make_people(10'000);
  std::size_t next_ = 0;
  Seconds bare_{};
  Seconds guarded_{};
  Tally tally_;
};

}  // namespace bench
