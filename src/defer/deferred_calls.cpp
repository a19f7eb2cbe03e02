#include <algorithm>
#include <set>
#include <stdexcept>

#include <sluice/defer.hpp>

#include "defer/backlog.hpp"

namespace sluice {

using detail::Backlog;

struct DeferredCalls::Impl : Backlog {
  using Backlog::Backlog;

  Answer ask(std::string_view action, std::string_view argument) {
    Answer answer = run({std::string(action), std::string(argument)});
    if (!answer.fault.empty()) throw std::runtime_error("Redis failed: " + answer.fault);
    return answer;
  }
};

DeferredCalls::DeferredCalls(const StoreOptions& store, std::string_view policy, const Defer& defer)
    : impl_(std::make_unique<Impl>(store, policy, defer)) {}

DeferredCalls::~DeferredCalls() = default;

std::vector<Deferred> DeferredCalls::list() {
  std::vector<Deferred> calls;
  // A scan may give a call twice.
  std::set<std::string> seen;
  std::string cursor = "0";
  do {
    const Backlog::Answer page = impl_->ask("list", cursor);
    cursor = page.parts.at(0);
    for (std::size_t i = 1; i < page.parts.size(); i += Backlog::described_size) {
      if (seen.insert(page.parts[i]).second) calls.push_back(Backlog::described(page, i));
    }
  } while (cursor != "0");
  std::ranges::sort(calls, std::greater(), &Deferred::age);
  return calls;
}

bool DeferredCalls::retry(std::string_view id) {
  return detail::is_deferred_id(id) && impl_->ask("retry", id).number() == 1;
}

bool DeferredCalls::drop(std::string_view id) {
  return detail::is_deferred_id(id) && impl_->ask("drop", id).number() == 1;
}

}  // namespace sluice
