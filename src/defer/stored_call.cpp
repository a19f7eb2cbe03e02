#include "defer/stored_call.hpp"

#include <charconv>
#include <cstdint>

#include "text/ascii.hpp"

// A number is its digits and a colon, and a text is its length as a number, then its bytes.
namespace sluice::detail {
namespace {

struct Packer {
  void number(auto value) { out += std::to_string(value) + ':'; }
  void text(std::string_view value) {
    number(value.size());
    out += value;
  }
  void fields(const auto& list) {
    number(list.size());
    for (const Field& field : list) {
      text(field.name);
      text(field.value);
    }
  }

  std::string out;
};

struct Unpacker {
  std::int64_t number() {
    const std::string_view digits = take_until(rest, ':');
    std::int64_t value = 0;
    std::from_chars(digits.begin(), digits.end(), value);
    return value;
  }
  std::string_view text() {
    const auto size = static_cast<std::size_t>(number());
    const std::string_view value = rest.substr(0, size);
    rest.remove_prefix(value.size());
    return value;
  }
  void fields(auto& list) {
    for (auto left = number(); left > 0; --left) list.push_back({text(), text()});
  }

  std::string_view rest;
};

}  // namespace

std::string pack_call(Entrance entrance, const Call& call, std::string_view payload) {
  Packer packer;
  packer.number(static_cast<int>(entrance));
  packer.number(call.cost);
  for (const std::string_view text : {payload, call.ip, call.user}) packer.text(text);
  packer.fields(call.params);
  packer.fields(call.headers);
  if (const HttpRequest* http = call.http) {
    packer.fields(http->headers);
    for (const auto text : {http->method, http->target, http->body, http->peer}) packer.text(text);
  }
  return std::move(packer.out);
}

StoredCall::StoredCall(std::string_view packed) {
  Unpacker unpacker{packed};
  entrance = static_cast<Entrance>(unpacker.number());
  call.cost = unpacker.number();
  for (std::string_view* text : {&payload, &call.ip, &call.user}) *text = unpacker.text();
  unpacker.fields(call.params);
  unpacker.fields(call.headers);
  if (unpacker.rest.empty()) return;
  unpacker.fields(http_headers_);
  http_ = {unpacker.text(), unpacker.text(), http_headers_, unpacker.text(), unpacker.text()};
  call.http = &http_;
}

}  // namespace sluice::detail
