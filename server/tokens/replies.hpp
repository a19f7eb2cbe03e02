#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <sluice/http.hpp>
#include <sluice/permit.hpp>

namespace sluice::server::tokens {

/// A reply whose body is a JSON object, written member by member.
class JsonReply {
 public:
  JsonReply() = default;
  /// What every call says of a decision. Its status is the refusal's, or else 200.
  explicit JsonReply(const Permit& permit);

  JsonReply& number(std::string_view name, std::int64_t value);
  /// In whole milliseconds, rounded up.
  JsonReply& time(std::string_view name, Duration value);
  JsonReply& text(std::string_view name, std::string_view value);
  /// `json` is a value as it is to be written.
  JsonReply& raw(std::string_view name, std::string_view json);
  /// Lines of "Name: value\r\n", as a list of pairs.
  JsonReply& headers(std::string_view name, std::string_view lines);
  /// As a string, or as "NAME_base64" if it is not UTF-8.
  JsonReply& bytes(std::string_view name, std::string_view value);
  /// A reply for the caller to send to its own client.
  JsonReply& carried(std::string_view name, const HttpReply& reply);

  /// Takes what was written.
  [[nodiscard]] HttpReply done();

 private:
  void add_refusal(const Rejection& rejection);
  /// Begins a member, or without a name an item.
  std::string& next(std::string_view name = {});

  int status_ = 200;
  Duration retry_after_{};
  std::string body_ = "{";
};

}  // namespace sluice::server::tokens
