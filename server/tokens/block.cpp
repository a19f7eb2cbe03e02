#include "tokens/block.hpp"

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "tokens/calls.hpp"

namespace sluice::server::tokens {
namespace {

class Block : public std::enable_shared_from_this<Block> {
 public:
  Block(ServedPolicy policy, const Call& call, std::int64_t most, BlockCallback done)
      : policy_(std::move(policy)), most_(most), done_(std::move(done)) {
    const auto own = [&](std::string_view text) { return texts_.keep(std::string(text)); };
    call_.ip = own(call.ip);
    call_.user = own(call.user);
    for (const auto& [name, value] : call.params) call_.params.push_back({own(name), own(value)});
    for (const auto& [name, value] : call.headers) call_.headers.push_back({own(name), own(value)});
  }

  void ask(std::int64_t count) {
    Call call = call_;
    call.cost = count;
    policy_.guard.admit(call, [self = shared_from_this(), count](Permit permit) {
      self->take(std::move(permit), count);
    });
  }

 private:
  /// Others may take what was left between two steps.
  static constexpr int most_steps = 4;

  void take(Permit permit, std::int64_t count) {
    if (!permit && !last_) return done_(permit, 0);
    const std::optional<Quota> quota = permit.quota();
    const bool is_unlimited = permit && !quota;
    if (permit) {
      granted_ += count;
      last_ = std::move(permit);
    }
    const std::int64_t left = is_unlimited ? most_ : quota ? quota->remaining / policy_.dearest : 0;
    const std::int64_t more = std::min(most_ - granted_, left);
    more > 0 && ++steps_ < most_steps ? ask(more) : done_(*last_, granted_);
  }

  ServedPolicy policy_;
  Texts texts_;
  Call call_;
  std::int64_t most_;
  BlockCallback done_;
  std::optional<Permit> last_;
  std::int64_t granted_ = 0;
  int steps_ = 0;
};

}  // namespace

void acquire_block(const ServedPolicy& policy, const Call& call, std::int64_t most,
                   BlockCallback done) {
  std::make_shared<Block>(policy, call, most, std::move(done))->ask(1);
}

}  // namespace sluice::server::tokens
