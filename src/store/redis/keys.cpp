#include "store/redis/keys.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include <boost/algorithm/string/replace.hpp>
#include <boost/crc.hpp>

namespace sluice::detail::redis {
namespace {

/// Logs of up to this many cells are read and written whole.
constexpr std::int64_t longest_short_log = 128;

std::uint16_t crc16(std::string_view text) {
  boost::crc_optimal<16, 0x1021> crc;
  crc.process_bytes(text.data(), text.size());
  return crc.checksum();
}

/// A name as one segment of a key. Text beyond ASCII stays readable.
std::string escaped(std::string_view name, std::string_view kept = "") {
  constexpr std::string_view special = ":{}%*?[]\\\"'";
  std::string out;
  for (const char c : name) {
    const auto byte = static_cast<unsigned char>(c);
    const bool is_special = byte <= ' ' || special.find(c) != std::string_view::npos;
    out += is_special && kept.find(c) == std::string_view::npos ? fmt::format("%{:02X}", byte)
                                                                : std::string(1, c);
  }
  return out;
}

std::string without_spaces(std::string identity) {
  boost::replace_all(identity, " + ", "+");
  boost::replace_all(identity, " or ", "|");
  return identity;
}

Micros state_lifetime(const Rule& rule) {
  const auto* pace = std::get_if<PaceRule>(&rule);
  return pace ? pace->capacity.whole + (pace->capacity.part > 0) : std::get<WindowRule>(rule).per;
}

bool may_be_long(const Rule& rule) {
  const auto* window = std::get_if<WindowRule>(&rule);
  return window && window->width != WindowRule::fixed &&
         std::min(window->count, window->per / window->width) > longest_short_log;
}

}  // namespace

std::uint16_t slot_of(std::string_view key) {
  const std::size_t open = key.find('{');
  const std::size_t close = key.find('}', open);
  if (close != std::string_view::npos && close > open + 1)
    key = key.substr(open + 1, close - open - 1);
  return crc16(key) % slot_count;
}

std::string key_root(std::string_view prefix) { return fmt::format("{}:v1:", prefix); }

RedisMeter::RedisMeter(MeterSpec spec, std::string_view prefix, Duration grace)
    : Meter(std::move(spec)), is_long_log_(may_be_long(this->spec().rule)) {
  const MeterSpec& own = this->spec();
  const std::string_view kernel = std::holds_alternative<PaceRule>(own.rule) ? "bucket" : "window";
  const std::string limit = own.named ? fmt::format("{}:{}", escaped(own.identity), kernel)
                                      : escaped(without_spaces(own.identity), ":");
  tagged_ = fmt::format("{}{{{}}}:{}:", key_root(prefix), escaped(own.policy), limit);
  untagged_ = fmt::format("{}{}:{}:", key_root(prefix), escaped(own.policy), limit);
  slot_ = slot_of(tagged_);
  const auto lifetime = std::chrono::microseconds(state_lifetime(own.rule)) + grace;
  lifetime_ = std::to_string(std::chrono::ceil<std::chrono::milliseconds>(lifetime).count());
}

std::uint16_t RedisMeter::append_key(KeyText& out, std::string_view subject,
                                     std::string_view shard) const {
  const std::size_t start = out.size();
  out.append(shard.empty() ? tagged_ : untagged_);
  out.append(subject);
  if (shard.empty()) return slot_;
  // A checksum spreads as well as the value, and gives away no credential.
  fmt::format_to(fmt::appender(out), ":{{{:04x}}}", crc16(shard));
  return slot_of({out.data() + start, out.size() - start});
}

}  // namespace sluice::detail::redis
