#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <sluice/call.hpp>

namespace bench {

/// Somebody who calls an endpoint, with three subjects that nobody else shares.
struct Person {
  std::string ip;
  std::string user;
  std::string mobile;

  [[nodiscard]] sluice::Call call() const {
    return {.ip = ip, .user = user, .params = {{"mobile", mobile}}};
  }
};

inline std::vector<Person> make_people(std::size_t count) {
  using std::to_string;
  std::vector<Person> people;
  people.reserve(count);
  for (std::size_t n = 0; n < count; ++n) {
    people.push_back({
        .ip = "10." + to_string(n >> 16) + "." + to_string(n >> 8 & 255) + "." + to_string(n & 255),
        .user = "user:" + to_string(100'000'000 + n),
        .mobile = to_string(13'800'000'000 + n),
    });
  }
  return people;
}

}  // namespace bench
