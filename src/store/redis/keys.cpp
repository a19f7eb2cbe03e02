#include "store/redis/keys.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include <boost/algorithm/string/replace.hpp>
#include <boost/crc.hpp>

#include "store/lock_holder.hpp"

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
  constexpr std::string_view special = ":{}%!*?[]\\\"'";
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

/// The longest that a state can matter after it is written.
Micros state_lifetime(const MeterSpec& spec) {
  constexpr Micros clock_change = 7'200'000'000;
  if (const auto* window = std::get_if<WindowRule>(&spec.rule))
    // With a cell to spare, the key's expiry need not move until that cell is over.
    return window->per + (window->width > 1 ? window->width : 0) + window->max_wait +
           (spec.calendar ? clock_change : 0);
  if (const auto* ban = std::get_if<BanRule>(&spec.rule)) return ban->longest + ban->per;
  const PaceRule& pace = *bucket_of(spec.rule);
  const Micros debt = pace.capacity.whole + (pace.capacity.part > 0) + pace.max_wait;
  const auto* warm = std::get_if<WarmRule>(&spec.rule);
  // The debt with its surcharge, and then the warmth that it brings.
  return warm ? 6 * debt + warm->warm_up : debt;
}

std::string redisson_name(std::string_view kind, std::string_view key) {
  return key.find('{') == std::string_view::npos ? fmt::format("{}:{{{}}}", kind, key)
                                                 : fmt::format("{}:{}", kind, key);
}

bool may_be_long(const Rule& rule) {
  const auto* window = std::get_if<WindowRule>(&rule);
  return window && window->width != WindowRule::fixed &&
         std::min(window->count, window->per / window->width) > longest_short_log;
}

/// Whether a limit is kept with the others that count by its key, with which an unnamed one's
/// identity begins. Only the identity may decide this, or a reload would lose what was spent. A
/// name outlasts a change of key, and a log has no bound that would let it be read whole.
bool shares_keys(const MeterSpec& spec) {
  return !spec.named && spec.aspect.empty() && spec.identity.find(':') != std::string::npos &&
         spec.identity.find(":sliding_log") == std::string::npos;
}

}  // namespace

std::uint16_t slot_of(std::string_view key) {
  const std::size_t open = key.find('{');
  const std::size_t close = key.find('}', open);
  if (close != std::string_view::npos && close > open + 1)
    key = key.substr(open + 1, close - open - 1);
  return crc16(key) % slot_count;
}

std::string escaped_name(std::string_view name) { return escaped(name); }

std::string key_root(std::string_view prefix) { return fmt::format("{}:v1:", prefix); }

std::string channel_of(std::string_view key) {
  return redisson_name("redisson_lock__channel", key);
}
std::string fence_key_of(std::string_view key) { return redisson_name("redisson_lock_token", key); }

RedisMeter::RedisMeter(MeterSpec spec, std::string_view prefix, Duration grace)
    : Meter(std::move(spec)), is_long_log_(may_be_long(this->spec().rule)) {
  const MeterSpec& own = this->spec();
  std::string limit =
      own.named ? escaped(own.identity) : escaped(without_spaces(own.identity), ":");
  if (own.named && !std::holds_alternative<BanRule>(own.rule))
    limit += bucket_of(own.rule) ? ":bucket" : ":window";
  if (shares_keys(own)) {
    boost::crc_32_type crc;
    crc.process_bytes(own.identity.data(), own.identity.size());
    section_ = std::max<std::uint32_t>(crc.checksum(), 1);
    limit.replace(limit.find(':'), std::string::npos, ":limits");
  }
  // `!` is in no subject, and is escaped in names.
  if (!own.aspect.empty()) limit += fmt::format(":!{}", own.aspect);
  tagged_ = fmt::format("{}{{{}}}:{}:", key_root(prefix), escaped(own.policy), limit);
  untagged_ = fmt::format("{}{}:{}:", key_root(prefix), escaped(own.policy), limit);
  slot_ = slot_of(tagged_);
  const auto lifetime = std::chrono::microseconds(state_lifetime(own)) + grace;
  lifetime_ = std::chrono::ceil<std::chrono::milliseconds>(lifetime).count();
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

RedisSpace::RedisSpace(ClaimSpec spec, std::string_view prefix, std::string node)
    : ClaimSpace(std::move(spec)),
      root_(this->spec().foreign ? "" : key_root(prefix)),
      node_(std::move(node)),
      process_(this_process()) {}

std::uint16_t RedisSpace::append_key(KeyText& out, std::string_view key) const {
  const std::size_t start = out.size();
  out.append(root_);
  out.append(key);
  return slot_of({out.data() + start, out.size() - start});
}

}  // namespace sluice::detail::redis
