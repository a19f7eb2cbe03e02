#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/signer.hpp>

#include "signature/verifier.hpp"

namespace sluice::test {

using namespace std::chrono_literals;
using detail::Verdict;
using detail::Verifier;
using Kind = Verdict::Kind;

inline constexpr Duration now = 1'700'000'000s;

/// A request that owns its text.
struct Request {
  std::string method = "POST";
  std::string target = "/";
  std::vector<SignedHeader> headers{};
  std::string body{};

  /// The value of the first header of this name, which must exist.
  std::string& operator[](std::string_view name);
  /// With one more header, or none of this name.
  [[nodiscard]] Request with(std::string name, std::string value) const;
  [[nodiscard]] Request without(std::string_view name) const;

  [[nodiscard]] Request signed_by(const Signer& signer, const Stamp& stamp = {now}) const;
  [[nodiscard]] Verdict verdict(const Verifier& verifier, Duration wall = now,
                                std::optional<std::string_view> stored_secret = {}) const;
};

}  // namespace sluice::test
