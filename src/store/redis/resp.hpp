#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>

struct redisReader;
struct redisReply;

// Redis's wire format.
namespace sluice::detail::redis {

/// Begins a command of this many arguments, its name included.
void append_command(std::string& out, std::size_t arguments);
void append_argument(std::string& out, std::string_view argument);
[[nodiscard]] std::string command(std::initializer_list<std::string_view> arguments);

/// A borrowed reply. Asking for what it is not gives an empty answer, so a reply of an unexpected
/// shape needs no check at each step.
class Reply {
 public:
  explicit Reply(const redisReply* reply = nullptr) : reply_(reply) {}

  [[nodiscard]] bool is_error() const;
  /// Of a string, a status or an error.
  [[nodiscard]] std::string_view text() const;
  /// Of an integer, or of a string of digits.
  [[nodiscard]] std::int64_t number() const;
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] Reply operator[](std::size_t index) const;
  /// In a list of alternating names and values.
  [[nodiscard]] Reply member(std::string_view name) const;
  /// In the text of an INFO reply.
  [[nodiscard]] std::string_view info(std::string_view name) const;

 private:
  const redisReply* reply_;
};

struct FreeReply {
  void operator()(redisReply* reply) const;
};
using OwnedReply = std::unique_ptr<redisReply, FreeReply>;

/// Cuts a stream into replies.
class ReplyReader {
 public:
  ReplyReader();
  ReplyReader(const ReplyReader&) = delete;
  ReplyReader& operator=(const ReplyReader&) = delete;
  ~ReplyReader();

  void feed(std::string_view bytes);
  /// Null if no reply is complete.
  [[nodiscard]] OwnedReply next();
  /// Whether the stream is not Redis's protocol.
  [[nodiscard]] bool broken() const;

 private:
  redisReader* reader_;
};

}  // namespace sluice::detail::redis
