#pragma once

#include <memory>
#include <string_view>

// What calling OpenSSL from C++ takes.
namespace sluice::detail {

template <auto release>
struct Releaser {
  void operator()(auto* object) const { release(object); }
};

template <class T, auto release>
using Owned = std::unique_ptr<T, Releaser<release>>;

inline const unsigned char* bytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

}  // namespace sluice::detail
