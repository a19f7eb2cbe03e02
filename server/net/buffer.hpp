#pragma once

#include <cstddef>
#include <cstring>
#include <span>
#include <string_view>

namespace sluice::server {

/// A queue of bytes that holds memory only while it holds bytes. Its blocks are recycled within
/// the thread, so idle connections cost none and busy ones share the few that are in cache.
class Buffer {
 public:
  static constexpr std::size_t block_size = 64 * 1024;

  Buffer() = default;
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { clear(); }

  /// Valid until the next change.
  [[nodiscard]] std::string_view view() const { return {data_ + begin_, size()}; }
  [[nodiscard]] std::size_t size() const { return end_ - begin_; }
  [[nodiscard]] bool empty() const { return begin_ == end_; }

  /// Appends pieces of text.
  template <class... Text>
  void append(const Text&... pieces) {
    append_views(std::string_view(pieces)...);
  }
  /// Room for at least `least` bytes, of which `commit` then keeps some.
  std::span<char> spare(std::size_t least) {
    if (capacity_ - end_ < least) make_room(least);
    return {data_ + end_, capacity_ - end_};
  }
  void commit(std::size_t size) {
    end_ += size;
    if (empty()) clear();
  }
  void consume(std::size_t size) {
    begin_ += size;
    if (empty()) clear();
  }
  void clear() {
    if (data_ != nullptr) release();
  }

 private:
  template <class... View>
  void append_views(View... pieces) {
    char* next = spare((pieces.size() + ...)).data();
    ((next = copy(pieces, next)), ...);
    end_ = next - data_;
  }
  static char* copy(std::string_view piece, char* to) {
    if (!piece.empty()) std::memcpy(to, piece.data(), piece.size());
    return to + piece.size();
  }
  void make_room(std::size_t least);
  void release();

  char* data_ = nullptr;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace sluice::server
