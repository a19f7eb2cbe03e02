#pragma once

#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>

struct evp_mac_ctx_st;

namespace sluice::detail {

/// An HMAC key, prepared once. Thread-safe. Throws `std::runtime_error` if OpenSSL fails.
class Hmac {
 public:
  /// `hash` is such as "SHA256".
  Hmac(std::string hash, std::string_view key);

  /// The raw code of `pieces`, one after another.
  [[nodiscard]] std::string of(std::initializer_list<std::string_view> pieces) const;

 private:
  std::unique_ptr<evp_mac_ctx_st, void (*)(evp_mac_ctx_st*)> keyed_;
};

/// Takes a time that depends on the sizes alone.
[[nodiscard]] bool equals_in_constant_time(std::string_view a, std::string_view b);

}  // namespace sluice::detail
