#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "replay/parsed_line.hpp"

namespace sluice::replay {

/// Reads a JSON object by the names that nginx, Caddy, Traefik, Envoy and the decision log use.
class JsonLineParser {
 public:
  /// `headers` are those to keep, in small letters.
  explicit JsonLineParser(std::span<const std::string> headers);
  ~JsonLineParser();

  /// Adds to an empty `parsed`, and returns why it could not. `LineReader::padding` bytes after
  /// `line` must be readable.
  [[nodiscard]] std::optional<Flaw> parse(std::string_view line, ParsedLine& parsed);
  /// If that line was no request but a container runtime's record of a line, that line.
  [[nodiscard]] std::string_view wrapped_line() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace sluice::replay
