#include "key/address.hpp"

#include <arpa/inet.h>
#include <endian.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "text/ascii.hpp"

namespace sluice::detail {
namespace {

constexpr std::uint64_t v4_prefix = std::uint64_t{0xffff} << 32;
/// `64:ff9b::/96`, behind which a translator puts every IPv4 client.
constexpr std::uint64_t nat64_high = std::uint64_t{0x0064ff9b} << 32;

/// Removes a dotted IPv4 address from the start of `text`. Leading zeros are decimal, as in nginx.
std::optional<Address> take_v4(std::string_view& text) {
  const char* next = text.data();
  const char* const end = next + text.size();
  std::uint64_t bits = 0;
  for (int i = 0; i < 4; ++i) {
    if (i != 0) {
      if (next == end || *next != '.') return std::nullopt;
      ++next;
    }
    const char* const first = next;
    unsigned octet = 0;
    while (next != end && next - first < 3 && is_digit(*next)) octet = octet * 10 + (*next++ - '0');
    if (next == first || octet > 255) return std::nullopt;
    bits = bits << 8 | octet;
  }
  text = std::string_view(next, end);
  return Address{0, v4_prefix | bits};
}

std::optional<Address> parse_v6(std::string_view text) {
  std::array<char, INET6_ADDRSTRLEN> terminated{};
  std::array<std::uint64_t, 2> halves{};
  if (text.size() >= terminated.size() || text.find('\0') != text.npos) return std::nullopt;
  std::ranges::copy(text, terminated.begin());
  if (inet_pton(AF_INET6, terminated.data(), halves.data()) != 1) return std::nullopt;
  return Address{be64toh(halves[0]), be64toh(halves[1])};
}

bool is_port_or_nothing(std::string_view text) {
  if (text.empty()) return true;
  // RFC 7239 lets a proxy hide the port behind a name that starts with `_`.
  return text.starts_with(":_") ||
         (text.size() > 1 && text.front() == ':' && std::ranges::all_of(text.substr(1), is_digit));
}

void append_v4(KeyBuffer& out, std::uint64_t bits) {
  const std::size_t start = out.size();
  out.resize(start + INET_ADDRSTRLEN);
  char* next = out.data() + start;
  for (int shift = 24; shift >= 0; shift -= 8) {
    const unsigned octet = bits >> shift & 255;
    if (octet >= 100) *next++ = static_cast<char>('0' + octet / 100);
    if (octet >= 10) *next++ = static_cast<char>('0' + octet / 10 % 10);
    *next++ = static_cast<char>('0' + octet % 10);
    *next++ = '.';
  }
  out.resize(static_cast<std::size_t>(next - 1 - out.data()));
}

std::uint64_t leading_ones(int count) {
  return count <= 0 ? 0 : ~std::uint64_t{0} << (64 - std::min(count, 64));
}

}  // namespace

std::optional<Address> Address::parse(std::string_view text) {
  if (const std::optional<Address> v4 = take_v4(text)) {
    return is_port_or_nothing(text) ? v4 : std::nullopt;
  }
  if (text.starts_with('[')) {
    const std::size_t close = text.find(']');
    if (close == text.npos || !is_port_or_nothing(text.substr(close + 1))) return std::nullopt;
    text = text.substr(1, close - 1);
  }
  return parse_v6(text.substr(0, text.find('%')));
}

std::string Address::text() const {
  const std::array<std::uint64_t, 2> halves{htobe64(high), htobe64(low)};
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(AF_INET6, halves.data(), text.data(), text.size());
  return text.data() + (is_v4() ? std::string_view("::ffff:").size() : 0);
}

void Address::append_key(KeyBuffer& out) const {
  if (is_v4() || (high == nat64_high && low >> 32 == 0)) return append_v4(out, low);
  fmt::format_to(fmt::appender(out), "{:x}-{:x}-{:x}-{:x}/64", high >> 48, high >> 32 & 0xffff,
                 high >> 16 & 0xffff, high & 0xffff);
}

std::optional<AddressRange> AddressRange::parse(std::string_view text) {
  const bool has_bits = text.find('/') != text.npos;
  std::string_view host = take_until(text, '/');
  const bool is_v6 = host.find(':') != host.npos;
  const std::optional<Address> base = is_v6 ? parse_v6(host) : take_v4(host);
  if (!base || (!is_v6 && !host.empty())) return std::nullopt;

  const int width = is_v6 ? 128 : 32;
  int bits = width;
  if (has_bits) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), bits);
    if (error != std::errc() || end != text.end() || bits < 0 || bits > width) return std::nullopt;
  }
  bits += 128 - width;
  AddressRange range;
  range.base_ = *base;
  range.mask_ = {leading_ones(bits), leading_ones(bits - 64)};
  return range;
}

}  // namespace sluice::detail
