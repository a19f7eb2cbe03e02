#pragma once

#include <atomic>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "kernel/reading.hpp"
#include "resilience/even_spread.hpp"

namespace sluice::detail {

/// How often the load is sampled, and the shed share adjusted.
inline constexpr Micros cpu_sample_period = 250'000;

/// How busy the processors are: the process's cgroup against its quota if it has one, as in a
/// container, and otherwise the whole machine. Thread-safe; whichever caller finds a sample due
/// takes it, and the others do not wait.
class CpuLoad {
 public:
  /// `root` holds proc/ and sys/.
  explicit CpuLoad(const std::filesystem::path& root = "/");

  /// From 0 to 1, between the last two samples; 0 until there are two, or if none can be read.
  [[nodiscard]] double load(Micros now);

 private:
  struct Group {
    std::filesystem::path quota_directory;
    std::filesystem::path usage_directory;
    bool version_2;
  };

  /// Two counters, of which the first rises as fast as the second at full load.
  struct Sample {
    double used = 0;
    double available = 0;
    /// The quota; zero for the machine. Samples compare only if it is the same.
    double cores = 0;
  };

  [[nodiscard]] std::optional<Sample> sample(Micros now) const;

  std::filesystem::path machine_;
  /// The process's cgroup and all above it.
  std::vector<Group> groups_;
  std::atomic<Micros> due_ = 0;
  std::atomic<double> load_ = 0;
  std::mutex sampling_;
  std::optional<Sample> last_;
};

/// Refuses a share of calls that grows while the load is above a threshold and shrinks while it is
/// not. It always admits one in twenty. Thread-safe.
class CpuShedder {
 public:
  CpuShedder(double threshold, std::shared_ptr<CpuLoad> load);

  [[nodiscard]] bool admit(Micros now);

 private:
  void adjust(Micros now, Micros overdue);

  const double threshold_;
  const std::shared_ptr<CpuLoad> load_;
  std::atomic<Micros> due_ = 0;
  std::atomic<double> admitted_share_ = 1;
  EvenSpread spread_;
};

}  // namespace sluice::detail
