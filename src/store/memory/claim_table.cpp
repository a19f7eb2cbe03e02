#include "store/memory/claim_table.hpp"

#include "store/lock_holder.hpp"
#include "store/store.hpp"

namespace sluice::detail {
namespace {

std::string holding_name(const RecordedClaim& state, const Claim& claim) {
  if (claim.space->spec().kind != ClaimKind::lock) return std::to_string(state.owner);
  return fmt::format("memory:{:x}:{}:{}", state.owner, state.record->taken_at, this_process());
}

}  // namespace

Record::Record(std::string_view text, std::string_view attachment,
               std::atomic<std::size_t>& attached)
    : text_(text), total_(attached) {
  if (attachment.empty() || total_ + attachment.size() > max_attached) return;
  text_ += attachment;
  total_ += counted_ = attachment.size();
}

void ClaimTable::look_at(Fingerprint key, Claim& claim, Micros now) {
  const RecordedClaim* state = find(key).state;
  claim.fits = state == nullptr || is_free(*state, now);
  if (claim.fits) return;
  claim.time_left = state->expires - now;
  const bool has_record = state->record && claim.space->spec().kind != ClaimKind::lock;
  claim.found = has_record ? state->record->text() : "";
}

void ClaimTable::take(Fingerprint key, const Group& group, const Claim& claim, Micros now) {
  RecordedClaim* state = find(key).state;
  if (state != nullptr) unreserve();
  if (state == nullptr) state = &insert(key, {}, now);
  state->record.reset();
  write(*state, group, claim, now);
  if (claim.space->spec().kind != ClaimKind::lock) return;
  state->record = std::make_unique<Record>(group.view(claim.key), "", attached_);
  state->record->taken_at = now;
  state->record->fence = claim.fence;
}

void ClaimTable::renew(Fingerprint key, const Group& group, Claim& claim, Micros now) {
  RecordedClaim* state = find(key).state;
  claim.fits = state != nullptr && is_held_by(*state, claim.owner, now);
  if (claim.fits) {
    write(*state, group, claim, now);
    lapse_sooner(key, now);
  } else if (claim.record.size > 0 && (state == nullptr || is_free(*state, now)) &&
             reserve(key, now)) {
    claim.fits = true;
    take(key, group, claim, now);
  }
}

void ClaimTable::release(Fingerprint key, Claim& claim, Micros now) {
  RecordedClaim* state = find(key).state;
  claim.fits = state != nullptr &&
               is_held_by(*state, claim.owner == any_owner ? state->owner : claim.owner, now);
  if (!claim.fits) return;
  *state = {};
  lapse_sooner(key, now);
}

void ClaimTable::inspect(Fingerprint key, Claim& claim, Micros now) {
  look_at(key, claim, now);
  if (claim.fits) return;
  const RecordedClaim& state = *find(key).state;
  if (claim.space->spec().kind == ClaimKind::lock) claim.age = now - state.record->taken_at;
  claim.found = holding_name(state, claim) + claim.found.substr(0, 1);
}

void ClaimTable::force(Fingerprint key, const Group& group, Claim& claim, Micros now) {
  const RecordedClaim* state = find(key).state;
  claim.fits = state != nullptr && !is_free(*state, now) &&
               holding_name(*state, claim) == group.view(claim.record);
  claim.owner = any_owner;
  if (claim.fits) release(key, claim, now);
}

void ClaimTable::list_locks(std::size_t stripe, Cursor& cursor, Micros now, std::string_view prefix,
                            std::vector<std::string>& keys) {
  shard(stripe).filter_slice(cursor, [&](Fingerprint /*key*/, const RecordedClaim& state) {
    if (!is_free(state, now) && state.record && state.record->text().starts_with(prefix))
      keys.push_back(state.record->text());
    return true;
  });
}

void ClaimTable::write(RecordedClaim& state, const Group& group, const Claim& claim, Micros now) {
  hold(state, claim.owner, claim.lifetime, now);
  if (claim.record.size == 0) return;
  state.record =
      std::make_unique<Record>(group.view(claim.record), group.view(claim.attachment), attached_);
}

}  // namespace sluice::detail
