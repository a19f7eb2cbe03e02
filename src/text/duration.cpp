#include "text/duration.hpp"

#include <array>
#include <chrono>

#include <fmt/format.h>

namespace sluice::detail {
namespace {

using namespace std::chrono_literals;

struct Unit {
  std::string_view name;
  Duration length;
};

constexpr std::array<Unit, 6> units{
    {{"d", 24h}, {"h", 1h}, {"m", 1min}, {"s", 1s}, {"ms", 1ms}, {"us", 1us}}};

}  // namespace

std::string format_duration(Duration duration) {
  for (const Unit& unit : units) {
    if (duration % unit.length == 0s) return fmt::format("{}{}", duration / unit.length, unit.name);
  }
  return fmt::format("{}ns", duration.count());
}

}  // namespace sluice::detail
