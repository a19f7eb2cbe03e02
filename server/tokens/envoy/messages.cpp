#include "tokens/envoy/messages.hpp"

#include <algorithm>
#include <chrono>
#include <limits>
#include <stdexcept>

#include <fmt/core.h>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "tokens/header_lines.hpp"

namespace sluice::server::tokens {
namespace {

using protozero::pbf_reader;
using protozero::pbf_writer;

constexpr std::uint32_t bytes_field(std::uint32_t number) {
  return protozero::tag_and_type(number, protozero::pbf_wire_type::length_delimited);
}
constexpr std::uint32_t varint_field(std::uint32_t number) {
  return protozero::tag_and_type(number, protozero::pbf_wire_type::varint);
}

std::string_view read_text(pbf_reader& reader) {
  const protozero::data_view text = reader.get_view();
  return {text.data(), text.size()};
}

void require_room(std::size_t size, std::size_t most, std::string_view what) {
  if (size == most) throw std::invalid_argument(fmt::format("it has over {} {}", most, what));
}

Field read_entry(pbf_reader reader) {
  Field entry;
  while (reader.next()) {
    if (reader.tag_and_type() == bytes_field(1)) {
      entry.name = read_text(reader);
    } else if (reader.tag_and_type() == bytes_field(2)) {
      entry.value = read_text(reader);
    } else {
      reader.skip();
    }
  }
  return entry;
}

std::uint64_t read_wrapped_number(pbf_reader reader) {
  std::uint64_t value = 0;
  while (reader.next(1, protozero::pbf_wire_type::varint)) value = reader.get_uint64();
  return value;
}

void read_descriptor(pbf_reader reader, RateLimitRequest::Descriptor& out) {
  while (reader.next()) {
    if (reader.tag_and_type() == bytes_field(1)) {
      require_room(out.entries.size(), RateLimitRequest::most_entries, "entries in a descriptor");
      out.entries.push_back(read_entry(reader.get_message()));
    } else if (reader.tag_and_type() == bytes_field(3)) {
      out.hits_addend = read_wrapped_number(reader.get_message());
    } else {
      out.has_limit |= reader.tag_and_type() == bytes_field(2);
      reader.skip();
    }
  }
}

/// UNKNOWN for a window that is no unit.
int unit_of(Duration window) {
  using namespace std::chrono_literals;
  return window == 1s     ? 1
         : window == 1min ? 2
         : window == 1h   ? 3
         : window == 24h  ? 4
         : window == 168h ? 7
                          : 0;
}

/// For a uint32, which proto3 leaves out when it is zero.
void add_count(pbf_writer& writer, std::uint32_t number, std::int64_t value) {
  constexpr std::int64_t largest = std::numeric_limits<std::uint32_t>::max();
  if (value > 0) writer.add_uint32(number, static_cast<std::uint32_t>(std::min(value, largest)));
}

void add_code(pbf_writer& writer, bool is_over_limit) { writer.add_enum(1, is_over_limit ? 2 : 1); }

void add_status(pbf_writer& response, const RateLimitResponse::Status& status) {
  pbf_writer writer(response, 2);
  add_code(writer, status.is_over_limit);
  if (!status.quota) return;
  {
    pbf_writer limit(writer, 2);
    add_count(limit, 1, status.quota->limit);
    add_count(limit, 2, unit_of(status.quota->window));
  }
  add_count(writer, 3, status.quota->remaining);
  // Envoy reads only the seconds, so they are rounded up.
  pbf_writer reset(writer, 4);
  add_count(reset, 1, std::chrono::ceil<std::chrono::seconds>(status.quota->reset).count());
}

void add_headers(pbf_writer& response, std::uint32_t number, std::string_view lines) {
  each_header(lines, [&](const Field& header) {
    pbf_writer writer(response, number);
    writer.add_string(1, detail::lower_case(header.name));
    writer.add_string(2, header.value.data(), header.value.size());
  });
}

}  // namespace

RateLimitRequest::RateLimitRequest(std::string_view message) try {
  for (pbf_reader reader(message.data(), message.size()); reader.next();) {
    if (reader.tag_and_type() == bytes_field(1)) {
      domain = read_text(reader);
    } else if (reader.tag_and_type() == bytes_field(2)) {
      require_room(descriptors.size(), most_descriptors, "descriptors");
      read_descriptor(reader.get_message(), descriptors.emplace_back());
    } else if (reader.tag_and_type() == varint_field(3)) {
      hits_addend = reader.get_uint32();
    } else {
      reader.skip();
    }
  }
  if (domain.empty()) throw std::invalid_argument("it has no domain");
  if (descriptors.empty()) throw std::invalid_argument("it has no descriptors");
} catch (const protozero::exception&) {
  throw std::invalid_argument("it is not a RateLimitRequest");
}

std::string RateLimitResponse::encode() const {
  std::string message;
  message.reserve(256);
  pbf_writer writer(message);
  add_code(writer, std::ranges::any_of(statuses, &Status::is_over_limit));
  for (const Status& status : statuses) add_status(writer, status);
  add_headers(writer, 3, response_headers);
  add_headers(writer, 4, request_headers);
  if (!body.empty()) writer.add_bytes(5, body);
  return message;
}

}  // namespace sluice::server::tokens
