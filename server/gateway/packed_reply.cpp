#include "gateway/packed_reply.hpp"

#include <charconv>
#include <string>

#include <fmt/core.h>
#include <sluice/route.hpp>

#include "key/headers.hpp"
#include "text/base64.hpp"

namespace sluice::server {
namespace {

constexpr std::string_view packed_header = "Sluice-Refusal";
constexpr std::size_t status_size = 3;

}  // namespace

HttpReply pack_for_nginx(const HttpReply& refusal) {
  const std::string text = fmt::format("{}{}\r\n{}", refusal.status, refusal.headers, refusal.body);
  return {403, fmt::format("{}: {}\r\n", packed_header, detail::encode_base64(text))};
}

HttpReply unpack_for_nginx(const HttpRequest& request) {
  const std::string text =
      detail::decode_base64(detail::find_header(request.headers, packed_header).text);
  const std::size_t head_end = text.find("\r\n\r\n", status_size);
  int status = 0;
  if (head_end != std::string::npos) std::from_chars(text.data(), &text[status_size], status);
  if (status < 200) return problem_reply(403, "The request is not allowed.");
  return {status, text.substr(status_size, head_end + 2 - status_size), text.substr(head_end + 4)};
}

}  // namespace sluice::server
