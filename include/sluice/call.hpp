#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/http.hpp>

namespace sluice {

/// A list of borrowed fields, which allocates nothing for the usual few.
class Fields {
 public:
  Fields() = default;
  Fields(std::initializer_list<Field> fields) {
    for (const Field& field : fields) push_back(field);
  }

  void push_back(Field field) {
    if (few_size_ < few_.size()) {
      few_[few_size_++] = field;
      return;
    }
    if (many_.empty()) many_.assign(few_.begin(), few_.end());
    many_.push_back(field);
  }

  [[nodiscard]] const Field* begin() const { return many_.empty() ? few_.data() : many_.data(); }
  [[nodiscard]] const Field* end() const { return begin() + size(); }
  [[nodiscard]] std::size_t size() const { return std::max(few_size_, many_.size()); }

 private:
  std::array<Field, 2> few_{};
  std::size_t few_size_ = 0;
  std::vector<Field> many_;
};

/// What keys are read from. Everything is borrowed, and only until `admit` returns.
struct Call {
  /// The client's address, with or without a port. All other text counts as one client.
  std::string_view ip{};
  /// A user whom the program has already verified.
  std::string_view user{};
  /// The arguments, for `param.NAME` and `request`.
  Fields params{};
  /// For `header.NAME` and `cookie.NAME`, and for the engine's `user` source.
  Fields headers{};
  /// A raw request, which supplies whichever of the above are left empty.
  const HttpRequest* http = nullptr;
  /// Multiplies each limit's `cost`.
  std::int64_t cost = 1;
};

/// Computes a key field for a call, or nothing if it is missing. Called from any thread.
using FieldReader = std::function<std::optional<std::string>(const Call&)>;

}  // namespace sluice
