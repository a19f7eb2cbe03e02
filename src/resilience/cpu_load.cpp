#include "resilience/cpu_load.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <numeric>
#include <string>
#include <string_view>
#include <utility>

#include "text/ascii.hpp"

namespace sluice::detail {
namespace {

namespace fs = std::filesystem;

/// In the C locale, whatever the program's.
std::ifstream open(const fs::path& file) {
  std::ifstream stream;
  stream.imbue(std::locale::classic());
  stream.open(file);
  return stream;
}

/// In cores; zero for none, which the files spell "max" or -1.
double read_quota(const fs::path& directory, bool version_2) {
  double quota = 0;
  double period = 0;
  if (version_2) {
    open(directory / "cpu.max") >> quota >> period;
  } else {
    open(directory / "cpu.cfs_quota_us") >> quota;
    open(directory / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? quota / period : 0;
}

/// In microseconds.
std::optional<double> read_usage(const fs::path& directory, bool version_2) {
  std::ifstream file = open(directory / (version_2 ? "cpu.stat" : "cpuacct.usage"));
  double usage = 0;
  if (!version_2) return file >> usage ? std::optional(usage / 1000) : std::nullopt;
  for (std::string name; file >> name >> usage;) {
    if (name == "usage_usec") return usage;
  }
  return std::nullopt;
}

bool lists_cpu(std::string_view controllers) {
  while (!controllers.empty()) {
    if (take_until(controllers, ',') == "cpu") return true;
  }
  return false;
}

}  // namespace

CpuLoad::CpuLoad(const fs::path& root) : machine_(root / "proc/stat") {
  const fs::path mount = root / "sys/fs/cgroup";
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    std::string_view rest = line;
    take_until(rest, ':');
    const std::string_view controllers = take_until(rest, ':');
    if (!controllers.empty() && !lists_cpu(controllers)) continue;
    // A container may see its own group mounted at the top, whatever path this file gives.
    for (fs::path group = fs::path(rest).relative_path();; group = group.parent_path()) {
      groups_.push_back(controllers.empty()
                            ? Group{mount / group, mount / group, true}
                            : Group{mount / "cpu" / group, mount / "cpuacct" / group, false});
      if (group.empty()) break;
    }
  }
}

std::optional<CpuLoad::Sample> CpuLoad::sample(Micros now) const {
  std::optional<Sample> tightest;
  for (const Group& group : groups_) {
    const double cores = read_quota(group.quota_directory, group.version_2);
    if (cores == 0 || (tightest && tightest->cores <= cores)) continue;
    if (const auto usage = read_usage(group.usage_directory, group.version_2))
      tightest = Sample{*usage, static_cast<double>(now) * cores, cores};
  }
  if (tightest) return tightest;

  // User, nice, system, idle, iowait, irq, softirq and steal. Guests' time is part of the user's.
  std::array<double, 8> ticks{};
  std::ifstream file = open(machine_);
  std::string name;
  file >> name;
  for (double& count : ticks) file >> count;
  if (!file) return std::nullopt;
  const double all = std::accumulate(ticks.begin(), ticks.end(), 0.0);
  return Sample{.used = all - ticks[3] - ticks[4], .available = all};
}

double CpuLoad::load(Micros now) {
  if (now < due_.load(std::memory_order_relaxed)) return load_;
  const std::unique_lock lock(sampling_, std::try_to_lock);
  if (!lock || now < due_) return load_;
  due_ = now + cpu_sample_period;
  const std::optional<Sample> next = sample(now);
  if (!next) {
    load_ = 0;
  } else if (last_ && last_->cores == next->cores && next->available > last_->available) {
    load_ = std::clamp((next->used - last_->used) / (next->available - last_->available), 0.0, 1.0);
  }
  last_ = next;
  return load_;
}

CpuShedder::CpuShedder(double threshold, std::shared_ptr<CpuLoad> load)
    : threshold_(threshold), load_(std::move(load)) {}

bool CpuShedder::admit(Micros now) {
  Micros due = due_.load(std::memory_order_relaxed);
  if (now >= due && due_.compare_exchange_strong(due, now + cpu_sample_period))
    adjust(now, now - due);
  const double share = admitted_share_.load(std::memory_order_relaxed);
  return share == 1 || spread_.next() < share;
}

void CpuShedder::adjust(Micros now, Micros overdue) {
  constexpr double least_share = 0.05;
  constexpr double recovery = 1.08;
  const double load = load_->load(now);
  double share = admitted_share_;
  if (load > threshold_) {
    // A load of 1 hides how large the excess is, so each step takes at least a tenth.
    share *= std::clamp(threshold_ / load, 0.7, 0.9);
  } else {
    share *= std::pow(recovery, 1 + static_cast<double>(overdue) / cpu_sample_period);
  }
  admitted_share_ = std::clamp(share, least_share, 1.0);
}

}  // namespace sluice::detail
