#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "key/field_reading.hpp"

namespace sluice::detail {

/// An IPv6 address, or an IPv4 one mapped into `::ffff:0:0/96`.
struct Address {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  /// Accepts and drops a port, brackets and a zone.
  [[nodiscard]] static std::optional<Address> parse(std::string_view text) {
    std::optional<Address> address;
    parse(text, address);
    return address;
  }
  /// Into an empty one, as copying a struct that was just written stalls the processor.
  static void parse(std::string_view text, std::optional<Address>& address);

  [[nodiscard]] bool is_v4() const { return high == 0 && low >> 32 == 0xffff; }
  [[nodiscard]] std::string text() const;
  /// Appends what it is counted under: "203.0.113.5", or for IPv6 "2001-db8-1-0/64".
  void append_key(KeyBuffer& out) const;
};

class AddressRange {
 public:
  /// From an address, with or without "/bits".
  [[nodiscard]] static std::optional<AddressRange> parse(std::string_view text);

  [[nodiscard]] bool contains(Address address) const {
    return ((address.high ^ base_.high) & mask_.high) == 0 &&
           ((address.low ^ base_.low) & mask_.low) == 0;
  }

 private:
  Address base_;
  Address mask_;
};

}  // namespace sluice::detail
