#include "support/http_client.hpp"

namespace sluice::test {

HttpMessage round_trip(Socket& socket, std::string_view request) {
  socket.send(request);
  return request.starts_with("HEAD ") ? read_head(socket) : read_message(socket);
}

HttpMessage fetch(int port, std::string_view line, std::string_view headers,
                  std::string_view body) {
  Socket socket(port);
  return round_trip(socket, request_text(line, headers, body));
}

}  // namespace sluice::test
