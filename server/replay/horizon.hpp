#pragma once

#include <chrono>
#include <cstddef>
#include <cstdio>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/rehearsal.hpp>

namespace sluice::replay {

/// Takes some packed requests.
using PackedSink = std::function<void(std::string_view)>;

/// Holds requests until none can come before them, and hands them on in time order. What does not
/// fit in its memory waits in a temporary file without a name. Throws `std::system_error` if that
/// fails.
class Horizon {
 public:
  /// How far a line may be behind those before it.
  static constexpr std::chrono::minutes length{5};

  Horizon(std::size_t memory, PackedSink sink) : memory_(memory), sink_(std::move(sink)) {}

  void add(const LoggedRequest& request);
  /// Hands on every whole second before `time`.
  void release_before(Duration time);

 private:
  struct Extent {
    off_t offset;
    std::size_t size;
  };
  struct Second {
    /// These came before those in `held`.
    std::vector<Extent> spilled;
    std::string held;
    Duration latest{};
    bool is_in_order = true;
  };

  void release(Second& second);
  void spill();
  void read_back(Extent extent, std::string& out);

  std::size_t memory_;
  PackedSink sink_;
  std::map<std::chrono::seconds, Second> seconds_;
  std::size_t held_bytes_ = 0;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
  off_t file_size_ = 0;
};

}  // namespace sluice::replay
