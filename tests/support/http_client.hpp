#pragma once

#include <string_view>

#include "support/http_message.hpp"
#include "support/socket.hpp"

namespace sluice::test {

/// Sends these exact bytes and reads one reply.
HttpMessage round_trip(Socket& socket, std::string_view request);

/// One request on a connection of its own to a loopback port. Arguments as for `request_text`.
HttpMessage fetch(int port, std::string_view line, std::string_view headers = "",
                  std::string_view body = "");

}  // namespace sluice::test
