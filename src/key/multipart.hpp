#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sluice::detail {

/// One field of a multipart body, borrowed from it.
struct Part {
  std::string_view name{};
  std::string_view content{};
  /// Its `Content-Type`, if any.
  std::string_view type{};
  bool is_file = false;
  /// Whether a `Content-Transfer-Encoding` changes the content.
  bool is_encoded = false;
};

/// Walks a multipart body in linear time. Parsers recover from odd bodies in different ways, so
/// this one stops at anything that could hide a part or give it another name.
class MultipartReader {
 public:
  MultipartReader(std::string_view content_type, std::string_view body);

  /// Nothing at the end, or at a fault.
  [[nodiscard]] std::optional<Part> next();
  /// What is wrong with the body, such as "has no closing boundary"; empty if nothing is.
  [[nodiscard]] std::string_view fault() const { return fault_; }

 private:
  void read_boundary(std::string_view content_type);
  std::optional<std::string_view> take_until_delimiter();
  void read_headers(std::string_view headers, Part& part);
  void read_disposition(std::string_view value, Part& part);
  std::nullopt_t fail(std::string_view fault);

  /// "--" and the boundary.
  std::string delimiter_;
  /// What follows the last delimiter read.
  std::string_view rest_;
  std::string_view fault_;
};

}  // namespace sluice::detail
