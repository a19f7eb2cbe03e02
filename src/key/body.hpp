#pragma once

#include <string_view>

#include <sluice/http.hpp>

#include "key/field_reading.hpp"

namespace sluice::detail {

enum class Charset {
  utf8,
  /// Agrees with UTF-8 on ASCII alone, as ISO-8859-1 and GBK do.
  legacy,
  unreadable,
};

/// The charset that a `Content-Type` declares.
[[nodiscard]] Charset charset_of_type(std::string_view content_type);
[[nodiscard]] Charset charset_named(std::string_view name);

/// Whether a lenient parser could take `text` for a JSON object or array.
[[nodiscard]] bool looks_like_json(std::string_view text);

/// Every way in which an application might read parameters from a body. A file has none.
struct BodyFormats {
  bool json = false;
  bool form = false;
  bool multipart = false;
  Charset charset = Charset::utf8;
  std::string_view content_type{};
  /// Refused if Sluice cannot read the body as an application would.
  FieldReading fault{};
};

[[nodiscard]] BodyFormats body_formats(const HttpRequest& request);

}  // namespace sluice::detail
