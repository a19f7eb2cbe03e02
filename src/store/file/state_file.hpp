#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string_view>

#include <boost/crc.hpp>

#include "store/file/bytes.hpp"
#include "store/file/file.hpp"
#include "store/file/moment.hpp"
#include "store/file/nonce_watch.hpp"
#include "store/memory/fingerprint.hpp"

namespace sluice::detail {

/// What a store remembers besides its tables.
struct StateHeader {
  /// Whether nothing was admitted after this was written.
  bool is_final = false;
  Fingerprinter::Key key{};
  /// The store's time at `moment`.
  Micros time = 0;
  Moment moment{};
  std::int64_t last_fence = 0;
  NonceLoss loss{};
};

/// A header, and a body that only grows until the whole file is replaced. The header fits one
/// sector and says how much of the body counts, so a write that fails or is cut off changes
/// nothing. Calls throw `std::system_error`.
class StateFile {
 public:
  /// Writes some of the body, and returns the header that goes with it.
  using Writer = std::function<StateHeader(Encoder&)>;
  using Reader = std::function<void(const StateHeader&, Decoder&)>;

  explicit StateFile(const std::filesystem::path& path) : path_(absolute(path)) {}

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::uint64_t size() const;

  /// The lock file, which writing needs. Null if another store has it.
  [[nodiscard]] std::shared_ptr<const File> lock();
  /// Calls `reader` only if the checksums are right, and otherwise throws `UnusableFile`.
  void read(const Reader& reader);
  /// Gives the file a name that nothing else has, and returns it.
  std::filesystem::path set_aside(std::string_view suffix);

  [[nodiscard]] bool can_append() const { return file_ && file_->is_at(path_); }
  void append(const Writer& writer);
  void replace(const Writer& writer);

 private:
  struct Body {
    void add(std::string_view bytes);

    std::uint64_t size = 0;
    boost::crc_32_type checksum;
  };

  [[nodiscard]] std::filesystem::path beside(std::string_view suffix) const;
  /// Adds to `body`, and returns the header for all of it.
  static std::string write_body(const File& file, Body& body, const Writer& writer);

  std::filesystem::path path_;
  std::shared_ptr<const File> lock_;
  /// Set while it is known to hold `body_`.
  std::unique_ptr<const File> file_;
  Body body_;
};

}  // namespace sluice::detail
