#include "net/buffer.hpp"

#include <algorithm>
#include <array>
#include <memory>

namespace sluice::server {
namespace {

class SpareBlocks {
 public:
  char* take(std::size_t size) {
    if (size != Buffer::block_size || count_ == 0) return new char[size];
    return blocks_[--count_].release();
  }

  void give(char* block, std::size_t size) {
    if (size != Buffer::block_size || count_ == blocks_.size()) {
      delete[] block;
    } else {
      blocks_[count_++].reset(block);
    }
  }

 private:
  std::array<std::unique_ptr<char[]>, 16> blocks_;
  std::size_t count_ = 0;
};

thread_local SpareBlocks spare_blocks;

}  // namespace

void Buffer::make_room(std::size_t least) {
  const std::size_t kept = size();
  if (kept + least <= capacity_) {
    std::memmove(data_, data_ + begin_, kept);
  } else {
    const std::size_t capacity = std::max({block_size, kept + least, 2 * capacity_});
    char* data = spare_blocks.take(capacity);
    copy(view(), data);
    clear();
    data_ = data;
    capacity_ = capacity;
  }
  begin_ = 0;
  end_ = kept;
}

void Buffer::release() {
  spare_blocks.give(data_, capacity_);
  data_ = nullptr;
  begin_ = end_ = capacity_ = 0;
}

}  // namespace sluice::server
