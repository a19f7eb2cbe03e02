#include "store/file/file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace sluice::detail {
namespace {

template <class Result>
Result or_throw(Result result) {
  if (result < 0) throw std::system_error(errno, std::generic_category());
  return result;
}

}  // namespace

File::File(const std::filesystem::path& path, int flags)
    : number_(or_throw(open(path.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR))) {}

File::~File() { close(number_); }

std::string File::read(std::uint64_t offset, std::size_t size) const {
  std::string bytes(size, '\0');
  std::size_t done = 0;
  for (ssize_t got = 1; got > 0 && done < size; done += got) {
    got = or_throw(pread(number_, &bytes[done], size - done, static_cast<off_t>(offset + done)));
  }
  bytes.resize(done);
  return bytes;
}

void File::write(std::uint64_t offset, std::string_view bytes) const {
  for (std::size_t done = 0; done < bytes.size();) {
    done += or_throw(
        pwrite(number_, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done)));
  }
}

void File::sync() const { or_throw(fsync(number_)); }

void File::truncate(std::uint64_t size) const {
  [[maybe_unused]] const int result = ftruncate(number_, static_cast<off_t>(size));
}

bool File::try_lock() const {
  const int result = flock(number_, LOCK_EX | LOCK_NB);
  return (result == 0 || errno != EWOULDBLOCK) && or_throw(result) == 0;
}

bool File::is_at(const std::filesystem::path& path) const {
  struct stat own{};
  struct stat named{};
  return fstat(number_, &own) == 0 && stat(path.c_str(), &named) == 0 &&
         own.st_dev == named.st_dev && own.st_ino == named.st_ino;
}

void make_private_directories(const std::filesystem::path& path) {
  std::filesystem::path made;
  for (const std::filesystem::path& part : path) {
    made /= part;
    if (mkdir(made.c_str(), S_IRWXU) != 0 && errno != EEXIST) or_throw(-1);
  }
}

}  // namespace sluice::detail
