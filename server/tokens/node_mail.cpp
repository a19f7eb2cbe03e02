#include "tokens/node_mail.hpp"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <map>
#include <utility>

#include <fmt/core.h>

#include "store/redis/keys.hpp"
#include "store/redis/script_runner.hpp"
#include "text/ascii.hpp"

namespace sluice::server::tokens {
namespace {

/// The first key is the caller's inbox, and each other gets an argument. An inbox that nobody
/// empties stops growing at 16 MiB, and expires. It uses only commands that docs/redis.md grants.
constexpr const char* exchange_script = R"(
for i = 2, #KEYS do
  if redis.call('STRLEN', KEYS[i]) < 16777216 then
    redis.call('APPEND', KEYS[i], ARGV[i - 1])
    redis.call('PEXPIRE', KEYS[i], 5000)
  end
end
local mail = redis.call('GET', KEYS[1])
if mail then redis.call('DEL', KEYS[1]) end
return mail and {mail})";

/// Each is a line of "NODE SERIAL SUBJECT SIZE", and then its body.
std::vector<Letter> letters_in(std::string_view mail) {
  std::vector<Letter> letters;
  while (!mail.empty()) {
    std::string_view line = detail::take_until(mail, '\n');
    const auto word = [&line] { return std::string(detail::take_until(line, ' ')); };
    Letter letter{word(), word(), word(), {}};
    std::size_t size = 0;
    if (std::from_chars(line.begin(), line.end(), size).ec != std::errc() || size > mail.size())
      break;
    letter.body = mail.substr(0, size);
    mail.remove_prefix(size);
    letters.push_back(std::move(letter));
  }
  return letters;
}

}  // namespace

NodeMail::NodeMail(StoreOptions store, std::string node)
    : root_(detail::redis::key_root(store.prefix) + "inbox:{leases}:"), node_(std::move(node)) {
  // Letters may be far larger than a limit's call.
  store.timeout = std::max<Duration>(store.timeout, std::chrono::seconds(1));
  runner_ = std::make_unique<detail::ScriptRunner>(
      store, root_, std::vector<std::string>{"EVAL", exchange_script});
}

NodeMail::~NodeMail() = default;

NodeMail::Delivery NodeMail::exchange(const std::vector<Letter>& outgoing) {
  std::map<std::string, std::string> bundles;
  for (const auto& [node, serial, subject, body] : outgoing)
    bundles[node] += fmt::format("{} {} {} {}\n{}", node_, serial, subject, body.size(), body);
  detail::ScriptRunner::Action action{std::to_string(1 + bundles.size()), root_ + node_};
  for (const auto& bundle : bundles) action.push_back(root_ + bundle.first);
  for (auto& bundle : bundles) action.push_back(std::move(bundle.second));

  const detail::ScriptRunner::Answer answer = runner_->run(action);
  if (answer.parts.empty()) return {.has_failed = !answer.fault.empty()};
  return {letters_in(answer.parts.front())};
}

}  // namespace sluice::server::tokens
