#include "live/file_writing.hpp"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <algorithm>
#include <cstdlib>
#include <string>

#include "net/descriptor.hpp"
#include "text/ascii.hpp"
#include "text/file.hpp"

namespace sluice::server {
namespace {

/// A new file beside another, which is removed unless it takes that one's place.
class Successor {
 public:
  Successor(std::filesystem::path file, std::string_view bytes)
      : file_(std::move(file)),
        path_(file_.parent_path() / ("." + file_.filename().string() + ".XXXXXX")),
        descriptor_(checked(mkostemp(path_.data(), O_CLOEXEC), "making a file beside it")),
        bytes_(bytes) {}
  Successor(const Successor&) = delete;
  Successor& operator=(const Successor&) = delete;
  ~Successor() {
    if (!path_.empty()) unlink(path_.c_str());
  }

  void write_out() {
    while (!bytes_.empty()) {
      const ssize_t size = write(descriptor_.get(), bytes_.data(), bytes_.size());
      bytes_.remove_prefix(checked(static_cast<int>(size), "writing"));
    }
    checked(fsync(descriptor_.get()), "writing");
  }

  /// An access list and a security label are among the extended attributes.
  void inherit(const struct stat& status) const {
    checked(fchown(descriptor_.get(), status.st_uid, status.st_gid), "keeping its owner");
    checked(fchmod(descriptor_.get(), status.st_mode & ALLPERMS), "keeping its mode");
    fremovexattr(descriptor_.get(), "system.posix_acl_access");
    std::string names(XATTR_LIST_MAX, '\0');
    names.resize(std::max<ssize_t>(0, listxattr(file_.c_str(), names.data(), names.size())));
    std::string value(XATTR_SIZE_MAX, '\0');
    for (std::string_view rest = names; !rest.empty();) {
      const std::string name(detail::take_until(rest, '\0'));
      const ssize_t size = getxattr(file_.c_str(), name.c_str(), value.data(), value.size());
      if (size >= 0) fsetxattr(descriptor_.get(), name.c_str(), value.data(), size, 0);
    }
  }

  void take_over() {
    checked(rename(path_.c_str(), file_.c_str()), "replacing it");
    path_.clear();
    const Descriptor folder(open(file_.parent_path().c_str(), O_RDONLY | O_CLOEXEC));
    fsync(folder.get());
  }

 private:
  std::filesystem::path file_;
  std::string path_;
  Descriptor descriptor_;
  std::string_view bytes_;
};

}  // namespace

bool rewrite_file(const std::filesystem::path& file, std::string_view old, std::string_view bytes) {
  const std::filesystem::path real = canonical(file);
  struct stat status{};
  checked(stat(real.c_str(), &status), "finding it");
  if (!S_ISREG(status.st_mode) || (status.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) == 0)
    throw std::system_error(std::make_error_code(std::errc::permission_denied), "it is read-only");
  checked(faccessat(AT_FDCWD, real.c_str(), W_OK, AT_EACCESS), "it is read-only");
  Successor successor(real, bytes);
  successor.inherit(status);
  successor.write_out();
  // Last, to leave another writer the least time.
  if (detail::read_file(real, old.size() + 1) != old) return false;
  successor.take_over();
  return true;
}

void write_private_file(const std::filesystem::path& file, std::string_view bytes) {
  Successor successor(absolute(file), bytes);
  successor.write_out();
  successor.take_over();
}

}  // namespace sluice::server
