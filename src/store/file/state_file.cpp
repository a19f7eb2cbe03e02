#include "store/file/state_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <string>
#include <system_error>
#include <utility>

#include <fmt/format.h>

namespace sluice::detail {
namespace {

constexpr std::string_view state_magic = "SLUICEST";
constexpr std::uint32_t state_version = 1;
constexpr std::size_t state_header_size = 137;

std::uint32_t checksum_of(std::string_view bytes) {
  boost::crc_32_type checksum;
  checksum.process_bytes(bytes.data(), bytes.size());
  return checksum.checksum();
}

/// Gives `use` the header's times, in the file's order.
void with_times(auto& header, const auto& use) {
  use(header.time, header.last_fence, header.loss.dated_until, header.loss.accepted_until,
      header.loss.noticed_at, header.moment.wall, header.moment.uptime);
}

std::string encode_header(const StateHeader& header, std::uint64_t body_size,
                          std::uint32_t body_checksum) {
  Encoder out;
  out.put_raw(state_magic);
  out.put(state_version, body_size, body_checksum, header.is_final, header.key[0], header.key[1]);
  with_times(header, [&](auto... times) { out.put(times...); });
  out.put_raw({header.moment.boot.data(), header.moment.boot.size()});
  out.put(checksum_of(out.bytes()));
  return out.bytes();
}

StateHeader decode_header(const std::string& bytes, std::uint64_t& body_size,
                          std::uint32_t& body_checksum) {
  Decoder in(bytes);
  if (in.get_raw(state_magic.size()) != state_magic) throw UnusableFile("is not a state file");
  if (const auto version = in.get<std::uint32_t>(); version != state_version) {
    throw UnusableFile(
        fmt::format("has format {}, and this Sluice reads only {}", version, state_version));
  }
  StateHeader header;
  in.fill(body_size, body_checksum);
  header.is_final = in.get<std::uint8_t>() != 0;
  in.fill(header.key[0], header.key[1]);
  with_times(header, [&](auto&... times) { in.fill_times(times...); });
  std::ranges::copy(in.get_raw(header.moment.boot.size()), header.moment.boot.begin());
  if (in.get<std::uint32_t>() != checksum_of(bytes.substr(0, state_header_size - 4)))
    throw UnusableFile("is damaged");
  return header;
}

Decoder::Source blocks_of_body(const File& file, std::uint64_t size) {
  return [&file, size, done = std::uint64_t{0}]() mutable {
    std::string block = file.read(state_header_size + done, std::min(size - done, file_block));
    done += block.size();
    return block;
  };
}

}  // namespace

void StateFile::Body::add(std::string_view bytes) {
  size += bytes.size();
  checksum.process_bytes(bytes.data(), bytes.size());
}

std::uint64_t StateFile::size() const { return state_header_size + body_.size; }

std::filesystem::path StateFile::beside(std::string_view suffix) const {
  return fmt::format("{}.{}", path_.string(), suffix);
}

std::shared_ptr<const File> StateFile::lock() {
  if (lock_ && lock_->is_at(beside("lock"))) return lock_;
  make_private_directories(path_.parent_path());
  auto file = std::make_shared<const File>(beside("lock"), O_RDWR | O_CREAT | O_NOFOLLOW);
  return lock_ = file->try_lock() ? file : nullptr;
}

void StateFile::read(const Reader& reader) {
  const bool is_writable = access(path_.c_str(), W_OK) == 0;
  auto file = std::make_unique<const File>(path_, is_writable ? O_RDWR : O_RDONLY);
  std::uint64_t size = 0;
  std::uint32_t checksum = 0;
  const StateHeader header = decode_header(file->read(0, state_header_size), size, checksum);
  Body body;
  const Decoder::Source next = blocks_of_body(*file, size);
  for (std::string block = next(); !block.empty(); block = next()) body.add(block);
  if (body.size < size) throw UnusableFile("is cut short");
  if (body.checksum.checksum() != checksum) throw UnusableFile("is damaged");
  Decoder in("", blocks_of_body(*file, size));
  reader(header, in);
  body_ = body;
  if (is_writable) file_ = std::move(file);
}

std::filesystem::path StateFile::set_aside(std::string_view suffix) {
  std::filesystem::path aside;
  for (int number = 1; aside.empty() || exists(aside); ++number)
    aside = beside(fmt::format("{}-{}", suffix, number));
  rename(path_, aside);
  return aside;
}

std::string StateFile::write_body(const File& file, Body& body, const Writer& writer) {
  Encoder out([&](std::string_view bytes) {
    file.write(state_header_size + body.size, bytes);
    body.add(bytes);
  });
  const StateHeader header = writer(out);
  out.flush(1);
  return encode_header(header, body.size, body.checksum.checksum());
}

void StateFile::append(const Writer& writer) {
  Body body = body_;
  std::string header;
  try {
    header = write_body(*file_, body, writer);
    if (body.size > body_.size) file_->sync();
  } catch (...) {
    file_->truncate(size());
    throw;
  }
  // If this fails, either header may be on the disk, so nothing may be added after either.
  std::unique_ptr<const File> file = std::move(file_);
  file->write(0, header);
  file->sync();
  file_ = std::move(file);
  body_ = body;
}

void StateFile::replace(const Writer& writer) {
  const std::filesystem::path draft = beside("new");
  unlink(draft.c_str());
  auto file = std::make_unique<const File>(draft, O_RDWR | O_CREAT | O_EXCL);
  Body body;
  try {
    file->write(0, write_body(*file, body, writer));
    file->sync();
    rename(draft, path_);
  } catch (...) {
    unlink(draft.c_str());
    throw;
  }
  File(path_.parent_path(), O_RDONLY).sync();
  file_ = std::move(file);
  body_ = body;
}

}  // namespace sluice::detail
