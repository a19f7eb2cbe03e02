#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace sluice::detail {

/// Gives all who ask by one name the same object, for as long as any of them keeps it. Thread-safe.
template <class Value>
class WeakMap {
 public:
  /// Makes it from `arguments` if there is none.
  [[nodiscard]] std::shared_ptr<Value> get(const std::string& name, const auto&... arguments) {
    const std::lock_guard lock(mutex_);
    if (entries_.size() > 2 * size_after_sweep_) {
      std::erase_if(entries_, [](const auto& entry) { return entry.second.expired(); });
      size_after_sweep_ = entries_.size();
    }
    std::weak_ptr<Value>& entry = entries_[name];
    std::shared_ptr<Value> value = entry.lock();
    if (!value) entry = value = std::make_shared<Value>(arguments...);
    return value;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<Value>> entries_;
  std::size_t size_after_sweep_ = 0;
};

}  // namespace sluice::detail
