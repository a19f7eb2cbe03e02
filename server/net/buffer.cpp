#include "net/buffer.hpp"

#include <algorithm>
#include <array>
#include <memory>

namespace sluice::server {
namespace {

/// For a head or a short message, of which a busy turn holds one for each connection.
constexpr std::size_t small_block_size = 2000;

template <std::size_t size, std::size_t most>
class SpareBlocks {
 public:
  char* take() { return count_ == 0 ? new char[size] : blocks_[--count_].release(); }

  void give(char* block) {
    if (count_ == most) {
      delete[] block;
    } else {
      blocks_[count_++].reset(block);
    }
  }

 private:
  std::array<std::unique_ptr<char[]>, most> blocks_;
  std::size_t count_ = 0;
};

thread_local SpareBlocks<small_block_size, 256> small_blocks;
thread_local SpareBlocks<Buffer::block_size, 16> large_blocks;

char* take_block(std::size_t size) {
  if (size == small_block_size) return small_blocks.take();
  return size == Buffer::block_size ? large_blocks.take() : new char[size];
}

void give_block(char* block, std::size_t size) {
  if (size == small_block_size) return small_blocks.give(block);
  size == Buffer::block_size ? large_blocks.give(block) : delete[] block;
}

}  // namespace

void Buffer::make_room(std::size_t least) {
  const std::size_t kept = size();
  if (kept + least <= capacity_) {
    std::memmove(data_, data_ + begin_, kept);
  } else {
    const std::size_t capacity = kept + least <= small_block_size
                                     ? small_block_size
                                     : std::max({block_size, kept + least, 2 * capacity_});
    char* data = take_block(capacity);
    copy(view(), data);
    clear();
    data_ = data;
    capacity_ = capacity;
  }
  begin_ = 0;
  end_ = kept;
}

void Buffer::release() {
  give_block(data_, capacity_);
  data_ = nullptr;
  begin_ = end_ = capacity_ = 0;
}

}  // namespace sluice::server
