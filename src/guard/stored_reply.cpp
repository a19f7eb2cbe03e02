#include "guard/stored_reply.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include <fmt/format.h>

#include "text/ascii.hpp"

namespace sluice::detail {
namespace {

constexpr std::string_view mark = "HTTP ";
constexpr std::size_t first_line_size = mark.size() + 5;

constexpr auto dropped_headers =
    std::to_array<std::string_view>({"Set-Cookie", "Connection", "Keep-Alive", "Transfer-Encoding",
                                     "Content-Length", "Trailer", "Upgrade", "Date"});

}  // namespace

std::optional<std::string> store_reply(const HttpResponse& response) {
  if (!response.body || response.status < 200) return std::nullopt;
  std::string stored = fmt::format("{}{}\r\n", mark, response.status);
  for (const Field& header : response.headers) {
    if (std::ranges::any_of(dropped_headers, [&](std::string_view name) {
          return equals_ignoring_case(name, header.name);
        }))
      continue;
    stored.append(header.name).append(": ").append(header.value).append("\r\n");
  }
  return stored.append("\r\n").append(*response.body);
}

HttpReply replay_reply(std::string_view stored) {
  HttpReply reply{.status = 200};
  const std::size_t head_end = stored.find("\r\n\r\n");
  if (stored.starts_with(mark) && head_end != std::string_view::npos &&
      head_end + 2 >= first_line_size) {
    std::from_chars(stored.begin() + mark.size(), stored.end(), reply.status);
    reply.headers = stored.substr(first_line_size, head_end + 2 - first_line_size);
    stored.remove_prefix(head_end + 4);
  }
  reply.headers += "Idempotent-Replayed: true\r\n";
  reply.body = stored;
  return reply;
}

}  // namespace sluice::detail
