#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "store/redis/topology.hpp"

namespace sluice::detail::redis {

/// After the prefix and the version: a sorted set of notices, by when they are forgotten.
inline constexpr std::string_view notices_key = "notices";

/// Asks for new notices twice a second. Unlike a subscription, that needs no second connection, and
/// loses nothing while a node is cut off. For the loop's thread only.
class Notices {
 public:
  Notices(EventLoop& loop, const Settings& settings, const Topology& topology);

  void listen(std::function<void(std::string_view)> hear);

 private:
  void ask_later();
  void ask();

  const Topology& topology_;
  std::string key_;
  std::function<void(std::string_view)> hear_;
  /// The score of the last that was heard.
  std::string last_ = "0";
  Timer next_;
};

}  // namespace sluice::detail::redis
