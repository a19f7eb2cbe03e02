#include "http/header.hpp"

#include <algorithm>
#include <array>

#include "text/ascii.hpp"

namespace sluice::server {
namespace {

struct Known {
  /// One that ends in `-` is a prefix.
  std::string_view name;
  Header kind;
};

/// In order of first letter. The first that matches counts.
constexpr auto known = std::to_array<Known>({
    {"content-length", Header::content_length},
    {"connection", Header::connection},
    {"date", Header::date},
    {"expect", Header::expect},
    {"forwarded", Header::forwarding},
    {"host", Header::host},
    {"http2-settings", Header::hop_by_hop},
    {"keep-alive", Header::hop_by_hop},
    {"max-forwards", Header::max_forwards},
    {"proxy-authorization", Header::hop_by_hop},
    {"proxy-authenticate", Header::hop_by_hop},
    {"proxy-connection", Header::hop_by_hop},
    {"proxy-client-ip", Header::forwarding},
    {"ratelimit-", Header::quota},
    {"sec-websocket-key", Header::websocket_key},
    {"sluice-", Header::reserved},
    {"te", Header::hop_by_hop},
    {"transfer-encoding", Header::transfer_encoding},
    {"upgrade", Header::upgrade},
    {"wl-proxy-client-ip", Header::forwarding},
    {"x-forwarded-for", Header::forwarded_for},
    {"x-forwarded-host", Header::forwarded_host},
    {"x-forwarded-proto", Header::forwarded_proto},
    {"x-forwarded-", Header::forwarding},
    {"x-ratelimit-", Header::quota},
    {"x-real-ip", Header::forwarding},
});

constexpr char initial(const Known& entry) { return entry.name.front(); }
static_assert(std::ranges::is_sorted(known, {}, initial));

/// For each letter and one past the last, where its entries begin.
constexpr auto letter_starts = [] {
  std::array<std::uint8_t, 27> starts{};
  for (std::size_t letter = 0; letter < starts.size(); ++letter) {
    const auto first =
        std::ranges::lower_bound(known, static_cast<char>('a' + letter), {}, initial);
    starts[letter] = static_cast<std::uint8_t>(first - known.begin());
  }
  return starts;
}();

}  // namespace

bool reads_as(std::string_view name, std::string_view other) {
  const auto fold = [](char c) { return c == '_' ? '-' : detail::to_lower(c); };
  return std::ranges::equal(name, other, {}, fold, fold);
}

Header classify(std::string_view name) {
  if (name.empty() || !detail::is_letter(name.front())) return Header::other;
  const std::size_t letter = detail::to_lower(name.front()) - 'a';
  for (std::size_t index = letter_starts[letter]; index < letter_starts[letter + 1]; ++index) {
    const Known& entry = known[index];
    const std::string_view part =
        entry.name.back() == '-' ? name.substr(0, entry.name.size()) : name;
    if (part.size() != entry.name.size() || !reads_as(part, entry.name)) continue;
    return name.find('_') == std::string_view::npos ? entry.kind : Header::disguised;
  }
  return Header::other;
}

}  // namespace sluice::server
