#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

// The state file's numbers and texts.
namespace sluice::detail {

static_assert(std::endian::native == std::endian::little);

/// How much is read or written at once.
inline constexpr std::size_t file_block = std::size_t{1} << 18;

/// Says what is wrong with a state file, such as "is cut short".
class UnusableFile : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline void require_sound(bool is_sound) {
  if (!is_sound) throw UnusableFile("holds what Sluice never writes");
}

class Encoder {
 public:
  using Sink = std::function<void(std::string_view)>;

  explicit Encoder(Sink sink = {}) : sink_(std::move(sink)) {}

  template <std::integral... Numbers>
  void put(Numbers... numbers) {
    (bytes_.append(reinterpret_cast<const char*>(&numbers), sizeof numbers), ...);
  }
  void put_raw(std::string_view bytes) { bytes_ += bytes; }
  void put_text(std::string_view text) {
    put(static_cast<std::uint32_t>(text.size()));
    put_raw(text);
  }

  /// Only this calls the sink, and only once there are `least` bytes for it.
  void flush(std::size_t least = file_block) {
    if (bytes_.size() < least) return;
    sink_(bytes_);
    bytes_.clear();
  }
  /// What has not been flushed.
  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  Sink sink_;
  std::string bytes_;
};

/// Throws `UnusableFile` when asked for more than there is.
class Decoder {
 public:
  /// Gives the next bytes, and none at the end.
  using Source = std::function<std::string()>;

  explicit Decoder(std::string bytes, Source more = {})
      : bytes_(std::move(bytes)), more_(std::move(more)) {}

  template <std::integral Number>
  [[nodiscard]] Number get() {
    Number number{};
    get_raw(sizeof number).copy(reinterpret_cast<char*>(&number), sizeof number);
    return number;
  }
  template <std::integral... Numbers>
  void fill(Numbers&... numbers) {
    ((numbers = get<Numbers>()), ...);
  }
  /// Each is under 9,000 years in microseconds, so that sums of a few cannot overflow.
  template <std::same_as<std::int64_t>... Times>
  void fill_times(Times&... times) {
    constexpr std::int64_t bound = std::int64_t{1} << 58;
    fill(times...);
    require_sound(((times > -bound && times < bound) && ...));
  }
  /// These two are valid until the next call.
  [[nodiscard]] std::string_view get_raw(std::size_t size) {
    if (!has(size)) throw UnusableFile("is cut short");
    return std::string_view(bytes_).substr(std::exchange(next_, next_ + size), size);
  }
  [[nodiscard]] std::string_view get_text() { return get_raw(get<std::uint32_t>()); }

  [[nodiscard]] bool has(std::size_t size) {
    while (bytes_.size() - next_ < size) {
      const std::string block = more_ ? more_() : "";
      if (block.empty()) return false;
      bytes_.erase(0, std::exchange(next_, 0)).append(block);
    }
    return true;
  }

 private:
  std::string bytes_;
  std::size_t next_ = 0;
  Source more_;
};

}  // namespace sluice::detail
