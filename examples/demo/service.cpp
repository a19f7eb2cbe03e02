// A stand-in for an application: endpoints that do nothing, and have no protection of their own.
// Usage: demo_service PORT, where 0 is any free one.

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <thread>

namespace {

constexpr std::size_t max_request = 128 << 10;

std::string reply(std::string_view status, std::string_view json) {
  return "HTTP/1.1 " + std::string(status) +
         "\r\nContent-Type: application/json\r\nConnection: close\r\nContent-Length: " +
         std::to_string(json.size() + 1) + "\r\n\r\n" + std::string(json) + "\n";
}

std::string log_in(std::string_view request) {
  const auto has = [&](std::string_view text) { return request.find(text) != std::string::npos; };
  if (request.ends_with("password=secret") || has("password=secret&") || has(R"("secret")"))
    return reply("200 OK", R"({"message":"Logged in."})");
  return reply("401 Unauthorized", R"({"message":"Wrong password; it is secret."})");
}

std::string order() {
  std::this_thread::sleep_for(std::chrono::seconds(1));
  return reply("200 OK", R"({"message":"Ordered."})");
}

std::string answer(std::string_view request) {
  const std::string_view endpoint =
      request.substr(0, request.find_first_of(" ?", request.find(' ') + 1));
  if (endpoint == "POST /login") return log_in(request);
  if (endpoint == "POST /register") return reply("200 OK", R"({"message":"Registered."})");
  if (endpoint == "POST /sms/send") return reply("200 OK", R"({"message":"Code sent."})");
  if (endpoint == "POST /orders") return order();
  if (endpoint == "POST /partner/callback") return reply("200 OK", R"({"message":"Received."})");
  if (endpoint == "GET /") {
    return reply("200 OK",
                 R"({"post":["/login","/register","/sms/send","/orders","/partner/callback"]})");
  }
  std::string missing = reply("404 Not Found", R"({"message":"No such endpoint."})");
  if (request.starts_with("HEAD ")) missing.resize(missing.find("\r\n\r\n") + 4);
  return missing;
}

/// Whether it has its head, and as much body as its `Content-Length` says.
bool is_whole(const std::string& request) {
  const std::size_t end = request.find("\r\n\r\n");
  if (end == std::string::npos) return false;
  std::string head = request.substr(0, end);
  std::ranges::transform(head, head.begin(), [](unsigned char c) { return std::tolower(c); });
  constexpr std::string_view name = "\ncontent-length:";
  const std::size_t at = head.find(name);
  return at == std::string::npos ||
         request.size() - end - 4 >= std::strtoul(&head[at + name.size()], nullptr, 10);
}

void serve(int connection) {
  std::array<char, 4096> block{};
  std::string request;
  while (!is_whole(request) && request.size() < max_request) {
    const ssize_t size = read(connection, block.data(), block.size());
    if (size <= 0) break;
    request.append(block.data(), size);
  }
  const std::string text = answer(request);
  send(connection, text.data(), text.size(), MSG_NOSIGNAL);
  // Closing with a body unread would reset the connection, and could lose the reply.
  shutdown(connection, SHUT_WR);
  while (read(connection, block.data(), block.size()) > 0) {
  }
  close(connection);
}

}  // namespace

int main(int argc, char** argv) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  address.sin_port =
      htons(static_cast<in_port_t>(argc > 1 ? std::strtol(argv[1], nullptr, 10) : 0));
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;

  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  const int on = 1;
  setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (bind(listener, generic, size) != 0 || listen(listener, SOMAXCONN) != 0 ||
      getsockname(listener, generic, &size) != 0) {
    std::perror("demo_service: cannot listen");
    return 1;
  }
  std::fprintf(stderr, "listening on 127.0.0.1:%d\n", ntohs(address.sin_port));
  while (true) {
    const int connection = accept(listener, nullptr, nullptr);
    if (connection >= 0) std::thread(serve, connection).detach();
  }
}
