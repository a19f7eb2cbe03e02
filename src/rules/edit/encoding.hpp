#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace sluice::detail::edit {

/// How a YAML text is stored, which YAML tells from its first character.
class Encoding {
 public:
  explicit Encoding(std::string_view bytes);

  /// UTF-8 without a byte order mark.
  [[nodiscard]] std::string decode(std::string_view bytes) const;
  [[nodiscard]] std::string encode(std::string_view utf8) const;

 private:
  std::size_t width_ = 1;
  bool is_big_endian_ = false;
  std::string mark_;
};

}  // namespace sluice::detail::edit
