#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/http.hpp>

namespace sluice::detail {

/// Where the sender addressed a request.
struct Origin {
  std::string_view scheme{};
  /// In lower case, and without the scheme's default port.
  std::string authority{};
};

/// What a request's origin may have been, the likeliest first. Behind a proxy that ends TLS the
/// scheme cannot be seen, so without `configured` there are two. None if the request has no host.
[[nodiscard]] std::vector<Origin> origins_of(const HttpRequest& request,
                                             std::string_view configured);

/// The text that RFC 9421 signs.
struct SignatureBase {
  std::string text{};
  /// The first component that the request lacks. If set, `text` is not whole.
  std::optional<std::string_view> missing{};
};

/// `parameters` is the value of `@signature-params`.
[[nodiscard]] SignatureBase signature_base(const HttpRequest& request, const Origin& origin,
                                           std::span<const std::string> components,
                                           std::string_view parameters);

}  // namespace sluice::detail
