#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string_view>

struct evp_md_ctx_st;

namespace sluice::detail {

using Digest = std::array<std::uint8_t, 32>;

inline std::string_view bytes_of(const Digest& digest) {
  return {reinterpret_cast<const char*>(digest.data()), digest.size()};
}

/// One SHA-256 computation.
class Sha256 {
 public:
  Sha256();

  Sha256& add(std::string_view bytes);
  /// Adds the length too, so that "ab" then "c" differs from "a" then "bc".
  Sha256& add_item(std::string_view bytes);
  /// Call it once.
  [[nodiscard]] Digest finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

}  // namespace sluice::detail
