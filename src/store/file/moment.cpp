#include "store/file/moment.hpp"

#include <algorithm>
#include <ctime>
#include <fstream>

#include "time/calendar.hpp"

namespace sluice::detail {

BootId this_boot() {
  static const BootId boot = [] {
    BootId id{};
    std::ifstream("/proc/sys/kernel/random/boot_id").read(id.data(), id.size());
    return id;
  }();
  return boot;
}

Moment Moment::now(const Clock* clock) {
  if (clock != nullptr) return {wall_time(clock), to_micros(clock->steady()), {}};
  timespec up{};
  clock_gettime(CLOCK_BOOTTIME, &up);
  return {wall_time(nullptr), up.tv_sec * 1'000'000 + up.tv_nsec / 1000, this_boot()};
}

Micros Moment::since(const Moment& earlier) const {
  const bool same_boot = boot != BootId{} && boot == earlier.boot;
  return std::max<Micros>(same_boot ? uptime - earlier.uptime : wall - earlier.wall, 0);
}

}  // namespace sluice::detail
