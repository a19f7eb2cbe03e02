#include "replay/horizon.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "replay/packed_request.hpp"

namespace sluice::replay {
namespace {

[[noreturn]] void fail_to_spill() {
  throw std::system_error(errno == 0 ? ENOSPC : errno, std::generic_category(),
                          "five minutes of this log need room in TMPDIR or /tmp; free some");
}

/// Unlike `std::tmpfile`, it heeds TMPDIR.
std::FILE* open_nameless_file() {
  std::error_code error;
  std::string path = std::filesystem::temp_directory_path(error) / "sluice-replay-XXXXXX";
  errno = error.value();
  const int file = error ? -1 : mkostemp(path.data(), O_CLOEXEC);
  if (file < 0) return nullptr;
  unlink(path.c_str());
  return fdopen(file, "w+");
}

}  // namespace

void Horizon::add(const LoggedRequest& request) {
  const auto time = std::chrono::floor<std::chrono::seconds>(request.time);
  const bool is_in_last = !seconds_.empty() && seconds_.rbegin()->first == time;
  Second& second = is_in_last ? seconds_.rbegin()->second : seconds_[time];
  second.is_in_order &= request.time >= second.latest;
  second.latest = request.time;
  held_bytes_ -= second.held.size();
  append_packed(second.held, request);
  held_bytes_ += second.held.size();
  if (held_bytes_ > memory_) spill();
}

void Horizon::release_before(Duration time) {
  const auto end = std::chrono::floor<std::chrono::seconds>(time);
  while (!seconds_.empty() && seconds_.begin()->first < end) {
    release(seconds_.begin()->second);
    seconds_.erase(seconds_.begin());
  }
}

void Horizon::release(Second& second) {
  held_bytes_ -= second.held.size();
  std::string packed;
  for (const Extent extent : second.spilled) {
    read_back(extent, packed);
    if (!second.is_in_order) continue;
    sink_(packed);
    packed.clear();
  }
  second.is_in_order ? sink_(second.held) : sink_(sort_packed(packed += second.held));
}

void Horizon::spill() {
  if (!file_) file_.reset(open_nameless_file());
  if (!file_) fail_to_spill();
  errno = 0;
  for (auto& [time, second] : seconds_) {
    if (second.held.empty()) continue;
    const auto size = static_cast<ssize_t>(second.held.size());
    if (write(fileno(file_.get()), second.held.data(), size) != size) fail_to_spill();
    second.spilled.push_back({file_size_, second.held.size()});
    file_size_ += size;
    std::string().swap(second.held);
  }
  held_bytes_ = 0;
}

void Horizon::read_back(Extent extent, std::string& out) {
  const int file = fileno(file_.get());
  const auto size = static_cast<ssize_t>(extent.size);
  out.resize(out.size() + extent.size);
  if (pread(file, out.data() + out.size() - size, size, extent.offset) != size) fail_to_spill();
  // If the file system cannot give the space back now, it does at the end.
  (void)fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, extent.offset, size);
}

}  // namespace sluice::replay
