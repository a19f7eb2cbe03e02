#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <string>
#include <string_view>

namespace sluice::test {

/// Makes requests that say one thing in many ways, of which an application may understand any.
class Spellings {
 public:
  explicit Spellings(std::uint64_t seed) : random_(seed) {}

  /// Something like `POST /api/sms` with this `account`.
  std::string posting(const std::string& account);
  /// Something like `POST /api/mail` with this `user.email`.
  std::string mailing(const std::string& email);
  /// Something like `GET /users/ID`.
  std::string getting(const std::string& id);

 private:
  struct Body {
    std::string type;
    std::string text;
  };

  bool sometimes(unsigned one_in = 4) { return random_() % one_in == 0; }
  /// Mostly the first.
  std::string usually(std::initializer_list<std::string> choices);
  std::string escaped(std::string_view text, std::string_view format);
  /// Mostly nothing, or else a character that some parser may skip.
  std::string stray(unsigned one_in = 12);
  std::string path(std::initializer_list<std::string> segments);
  std::string form(const std::string& account);
  Body json(const std::string& account);
  Body multipart(const std::string& account);
  /// A part for each of two readings of one boundary.
  Body two_boundaries(const std::string& account);
  std::string request(const std::string& method, const std::string& target, const Body& body);

  std::mt19937_64 random_;
};

}  // namespace sluice::test
