#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <sluice/call.hpp>

namespace sluice::detail {

/// How a call is admitted.
enum class Entrance { guard, route };

[[nodiscard]] std::string pack_call(Entrance entrance, const Call& call, std::string_view payload);

/// Views into what `pack_call` made.
class StoredCall {
 public:
  explicit StoredCall(std::string_view packed);
  StoredCall(const StoredCall&) = delete;
  StoredCall& operator=(const StoredCall&) = delete;

  Entrance entrance;
  Call call;
  std::string_view payload;

 private:
  std::vector<Field> http_headers_;
  HttpRequest http_;
};

}  // namespace sluice::detail
