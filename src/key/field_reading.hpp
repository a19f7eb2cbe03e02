#pragma once

#include <string_view>

#include <fmt/format.h>
#include <sluice/permit.hpp>

namespace sluice::detail {

/// Holds the keys of one call, one after another.
using KeyBuffer = fmt::basic_memory_buffer<char, 256>;

inline std::string_view text_of(const KeyBuffer& buffer, std::size_t from = 0) {
  return {buffer.data() + from, buffer.size() - from};
}

/// How reading one field went. Its texts are literals, so it never repeats what a client sent.
struct FieldReading {
  enum class State { found, missing, refused, needs_lookup };

  State state = State::missing;
  Reason reason = Reason::bad_request;
  /// Where the value or the problem is, such as "the query".
  std::string_view source{};
  /// Goes on from `source`, such as "gives it twice".
  std::string_view problem{};

  static FieldReading found(std::string_view source) {
    return {.state = State::found, .source = source};
  }
  static FieldReading refused(std::string_view source, std::string_view problem,
                              Reason reason = Reason::bad_request) {
    return {State::refused, reason, source, problem};
  }

  [[nodiscard]] bool is_found() const { return state == State::found; }
  [[nodiscard]] bool is_refused() const { return state == State::refused; }
};

}  // namespace sluice::detail
