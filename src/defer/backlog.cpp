#include "defer/backlog.hpp"

#include <algorithm>
#include <array>

#include "key/random_id.hpp"
#include "store/redis/keys.hpp"

namespace sluice {
namespace {

constexpr std::array<std::string_view, 8> state_names{
    "queued", "delivering", "delivered", "failed", "refused", "set_aside", "expired", "dropped"};

}  // namespace

std::string_view to_string(Deferred::State state) {
  return state_names.at(static_cast<std::size_t>(state));
}

namespace detail {
namespace {

using namespace std::chrono_literals;

constexpr std::array key_names{"stream", "records", "lines", "due", "turns", "ends"};

/// A whole body takes longer than a count, and a lost reply costs more.
StoreOptions patient(StoreOptions store) {
  store.timeout = std::max<Duration>(store.timeout, 2s);
  return store;
}

std::string backlog_root(const StoreOptions& store, std::string_view policy) {
  return fmt::format("{}deferred:{{{}}}:", redis::key_root(store.prefix),
                     redis::escaped_name(policy));
}

std::vector<std::string> backlog_preamble(const std::string& root, const Defer& defer) {
  std::vector<std::string> preamble{"EVAL", std::string(backlog_script()),
                                    std::to_string(key_names.size())};
  for (const char* name : key_names) preamble.push_back(root + name);
  preamble.insert(preamble.end(),
                  {std::to_string(defer.max_backlog), std::to_string(defer.max_bytes),
                   std::to_string(defer.max_age / 1ms), std::to_string(defer.lease / 1ms),
                   defer.repeat_safe ? "1" : "0"});
  return preamble;
}

}  // namespace

std::string new_deferred_id() { return random_id() + random_id(); }

bool is_deferred_id(std::string_view text) {
  return text.size() == 32 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::string milliseconds_text(Duration time) {
  return fmt::format("{:.3f}", std::chrono::duration<double, std::milli>(time).count());
}

Backlog::Backlog(const StoreOptions& store, std::string_view policy, const Defer& defer)
    : ScriptRunner(patient(store), backlog_root(store, policy),
                   backlog_preamble(backlog_root(store, policy), defer)) {}

Deferred Backlog::described(const Answer& answer, std::size_t index) {
  const auto state =
      std::ranges::find(state_names, answer.parts.at(index + 1)) - state_names.begin();
  return {answer.parts.at(index), static_cast<Deferred::State>(state),
          static_cast<int>(answer.number(index + 2)),
          std::chrono::milliseconds(answer.number(index + 3))};
}

}  // namespace detail
}  // namespace sluice
