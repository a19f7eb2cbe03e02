#include <utility>

#include <sluice/permit.hpp>

#include "guard/holding.hpp"
#include "guard/refusals.hpp"

namespace sluice {

[[gnu::noinline]] void detail::Abandon::operator()(Holding* holding) const { holding->abandon(); }

Permit::Permit(Rejection rejection, std::optional<Quota> quota)
    : quota_(quota), rejection_(detail::boxed(std::move(rejection))) {}

bool Permit::lost() const { return holding_ ? holding_->lost() : lost_at_finish_; }

Duration Permit::held_for() const {
  if (holding_) return holding_->held_for();
  return fence_ != 0 ? Duration() : Duration::max();
}

bool Permit::needs_finish() const { return holding_ && holding_->needs_finish(); }

detail::HoldingPtr Permit::take_holding() {
  lost_at_finish_ = lost();
  return std::move(holding_);
}

void Permit::finish(Outcome outcome, std::optional<std::string_view> reply,
                    std::function<void()> done) {
  if (!holding_) return done();
  detail::Holding::finish(
      take_holding(), [outcome](const detail::Plan&) { return detail::ending_of(outcome); }, reply,
      std::move(done));
}

void Permit::finish(Outcome outcome, std::optional<std::string_view> reply) {
  if (holding_) detail::Holding::finish(take_holding(), outcome, reply);
}

}  // namespace sluice
