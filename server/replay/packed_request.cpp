#include "replay/packed_request.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <utility>

namespace sluice::replay {
namespace {

/// Followed by texts, each after its size: four of the request's own, and then names and values.
struct PackedHead {
  Duration::rep time;
  /// With the head.
  std::uint32_t size;
  std::uint16_t status;
  bool in_whole_seconds;
  bool is_masked;
};

using TextSize = std::uint32_t;

template <class Value>
Value load(const char* at) {
  Value value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

void for_each_text(const LoggedRequest& request, const auto& visit) {
  visit(request.method);
  visit(request.target);
  visit(request.peer);
  visit(request.user);
  for (const Field& field : request.fields) {
    visit(field.name);
    visit(field.value);
  }
}

}  // namespace

void append_packed(std::string& packed, const LoggedRequest& request) {
  std::size_t size = sizeof(PackedHead);
  for_each_text(request, [&](std::string_view text) { size += sizeof(TextSize) + text.size(); });
  const PackedHead head{request.time.count(), static_cast<std::uint32_t>(size),
                        static_cast<std::uint16_t>(request.status), request.in_whole_seconds,
                        request.is_masked};
  packed.resize(packed.size() + size);
  char* next = packed.data() + packed.size() - size;
  std::memcpy(next, &head, sizeof head);
  next += sizeof head;
  for_each_text(request, [&](std::string_view text) {
    const auto text_size = static_cast<TextSize>(text.size());
    std::memcpy(next, &text_size, sizeof text_size);
    next += sizeof text_size;
    next += text.copy(next, text.size());
  });
}

LoggedRequest take_packed(std::string_view& packed, std::vector<Field>& fields) {
  const auto head = load<PackedHead>(&packed.front());
  const char* next = packed.data() + sizeof head;
  packed.remove_prefix(head.size);
  const auto take_text = [&next] {
    const std::string_view text(next + sizeof(TextSize), load<TextSize>(next));
    next = text.data() + text.size();
    return text;
  };
  LoggedRequest request{.time = Duration(head.time),
                        .in_whole_seconds = head.in_whole_seconds,
                        .is_masked = head.is_masked,
                        .status = head.status,
                        .method = take_text(),
                        .target = take_text(),
                        .peer = take_text(),
                        .user = take_text()};
  fields.clear();
  while (next != packed.data()) fields.push_back({take_text(), take_text()});
  request.fields = fields;
  return request;
}

std::string sort_packed(std::string_view packed) {
  std::vector<std::pair<Duration::rep, const char*>> order;
  for (std::string_view rest = packed; !rest.empty();) {
    const auto head = load<PackedHead>(&rest.front());
    order.emplace_back(head.time, rest.data());
    rest.remove_prefix(head.size);
  }
  std::sort(order.begin(), order.end());
  std::string sorted;
  sorted.reserve(packed.size());
  for (const auto& [time, start] : order) sorted.append(start, load<PackedHead>(start).size);
  return sorted;
}

}  // namespace sluice::replay
