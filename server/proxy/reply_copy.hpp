#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/http.hpp>

#include "http/head.hpp"
#include "proxy/byte_budget.hpp"

namespace sluice::server {

/// What the rules need of a reply, copied as it streams by.
class ReplyCopy {
 public:
  /// The body is dropped once it is over `most` bytes, or `budget` has no room for it.
  ReplyCopy(const ReplyHead& head, std::size_t most, ByteBudget& budget);

  void add(std::string_view piece);
  /// For a reply that has ended.
  [[nodiscard]] HttpResponse response() const;

 private:
  int status_;
  /// What `fields_` point into.
  std::string text_;
  std::vector<Field> fields_;
  std::size_t most_;
  ByteBudget::Share share_;
  std::optional<std::string> body_;
};

}  // namespace sluice::server
