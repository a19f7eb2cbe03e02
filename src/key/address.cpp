#include "key/address.hpp"

#include <arpa/inet.h>
#include <endian.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>

#include <fmt/compile.h>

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
  // Ten or more for what is no digit.
  const auto peek = [&] {
    return next != end ? static_cast<unsigned char>(*next) - unsigned{'0'} : 10;
  };
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) {
    if (i != 0) {
      if (next == end || *next != '.') return std::nullopt;
      ++next;
    }
    unsigned octet = peek();
    if (octet > 9) return std::nullopt;
    ++next;
    if (const unsigned second = peek(); second <= 9) {
      octet = octet * 10 + second;
      ++next;
      if (const unsigned third = peek(); third <= 9) {
        octet = octet * 10 + third;
        ++next;
        if (octet > 255) return std::nullopt;
      }
    }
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

/// Each octet in decimal, with a dot after it.
constexpr auto octet_texts = [] {
  struct Text {
    std::array<char, 4> bytes;
    std::uint32_t size;
  };
  std::array<Text, 256> texts{};
  for (unsigned octet = 0; octet < texts.size(); ++octet) {
    auto& [bytes, size] = texts[octet];
    if (octet >= 100) bytes[size++] = static_cast<char>('0' + octet / 100);
    if (octet >= 10) bytes[size++] = static_cast<char>('0' + octet / 10 % 10);
    bytes[size++] = static_cast<char>('0' + octet % 10);
    bytes[size++] = '.';
  }
  return texts;
}();

void append_v4(KeyBuffer& out, std::uint64_t bits) {
  out.reserve(out.size() + INET_ADDRSTRLEN);
  char* next = out.data() + out.size();
#pragma GCC unroll 4
  for (int shift = 24; shift >= 0; shift -= 8) {
    const auto& [bytes, size] = octet_texts[bits >> shift & 255];
    std::memcpy(next, bytes.data(), bytes.size());
    next += size;
  }
  out.resize(static_cast<std::size_t>(next - 1 - out.data()));
}

[[gnu::noinline]] void append_v6_network(KeyBuffer& out, std::uint64_t high) {
  std::array<char, 24> text;
  out.append(text.data(),
             fmt::format_to(text.data(), FMT_COMPILE("{:x}-{:x}-{:x}-{:x}/64"), high >> 48,
                            high >> 32 & 0xffff, high >> 16 & 0xffff, high & 0xffff));
}

/// With or without brackets, a port and a zone.
[[gnu::noinline]] std::optional<Address> parse_v6_host(std::string_view text) {
  if (text.starts_with('[')) {
    const std::size_t close = text.find(']');
    if (close == text.npos || !is_port_or_nothing(text.substr(close + 1))) return std::nullopt;
    text = text.substr(1, close - 1);
  }
  return parse_v6(text.substr(0, text.find('%')));
}

std::uint64_t leading_ones(int count) {
  return count <= 0 ? 0 : ~std::uint64_t{0} << (64 - std::min(count, 64));
}

}  // namespace

void Address::parse(std::string_view text, std::optional<Address>& address) {
  if (const std::optional<Address> v4 = take_v4(text)) {
    if (is_port_or_nothing(text)) address.emplace().low = v4->low;
  } else {
    address = parse_v6_host(text);
  }
}

std::string Address::text() const {
  const std::array<std::uint64_t, 2> halves{htobe64(high), htobe64(low)};
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(AF_INET6, halves.data(), text.data(), text.size());
  return text.data() + (is_v4() ? std::string_view("::ffff:").size() : 0);
}

void Address::append_key(KeyBuffer& out) const {
  if (is_v4() || (high == nat64_high && low >> 32 == 0)) return append_v4(out, low);
  append_v6_network(out, high);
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
