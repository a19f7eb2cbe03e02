#include "store/shared/corrections.hpp"

#include <utility>
#include <vector>

#include "text/ascii.hpp"
#include "text/sha256.hpp"

namespace sluice::detail {
namespace {

/// Tells a limit's overrides apart too, as reading a bucket at another rate would convert it.
std::string notice_name(const MeterSpec& spec) {
  const PaceRule* bucket = bucket_of(spec.rule);
  const std::string terms =
      fmt::format("{} {}", spec.rule.index(), bucket != nullptr ? bucket->count : most(spec.rule));
  const Digest digest = Sha256()
                            .add_item(spec.policy)
                            .add_item(spec.identity)
                            .add_item(spec.aspect)
                            .add_item(terms)
                            .finish();
  return fmt::format("{:02x}", fmt::join(digest.begin(), digest.begin() + 8, ""));
}

void correct(const Corrections::Copy& copy, Group& read) {
  Charge& charge = read.charges.front();
  if (copy.leases) copy.leases->revoke(read.view(charge.subject));
  // A ban hides what was spent, which the mirror therefore keeps.
  if (copy.twin.local && !is_banned(charge.reading)) {
    Group reset;
    reset.action = Action::reset;
    reset.charges.push_back(
        {.meter = copy.twin.local.get(), .subject = reset.keep(read.view(charge.subject))});
    copy.twin.memory->execute(reset);
  }
  copy.twin.mirror(read, charge);
}

}  // namespace

void Corrections::keep_right(const std::shared_ptr<const Copy>& copy) {
  if (!copy->twin.local && !copy->leases) return;
  std::call_once(listening_, [this] {
    remote_.listen([self = shared_from_this()](std::string_view notice) { self->hear(notice); });
  });
  const std::lock_guard lock(mutex_);
  if (copies_.size() >= prune_at_) {
    std::erase_if(copies_, [](const auto& entry) { return entry.second.expired(); });
    prune_at_ = 2 * copies_.size();
  }
  copies_.emplace(notice_name(copy->twin.remote->spec()), copy);
}

std::string Corrections::notice_of(const Group& group, const Charge& charge) {
  return fmt::format("{} {} {}", notice_name(charge.meter->spec()), group.view(charge.shard),
                     group.view(charge.subject));
}

void Corrections::hear(std::string_view notice) {
  std::vector<std::shared_ptr<const Copy>> concerned;
  {
    const std::lock_guard lock(mutex_);
    for (auto [entry, end] = copies_.equal_range(take_until(notice, ' ')); entry != end; ++entry) {
      if (auto copy = entry->second.lock()) concerned.push_back(std::move(copy));
    }
  }
  const std::string_view shard = take_until(notice, ' ');
  for (const std::shared_ptr<const Copy>& copy : concerned) {
    const auto read = std::make_shared<Group>();
    read->action = Action::inspect;
    read->charges.push_back({.meter = copy->twin.remote.get(),
                             .subject = read->keep(notice),
                             .shard = read->keep(shard)});
    remote_.settle(*read, [kept = *copy, read] {
      if (!is_failure(read->status)) correct(kept, *read);
    });
  }
}

}  // namespace sluice::detail
