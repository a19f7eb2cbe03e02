#include "store/redis/batch.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include <fmt/format.h>
#include <openssl/sha.h>

#include "store/lock_holder.hpp"
#include "store/redis/resp.hpp"
#include "store/redis/script.hpp"

namespace sluice::detail::redis {
namespace {

static_assert(std::endian::native == std::endian::little, "the script reads little-endian doubles");

constexpr std::size_t header_size = 4;

/// The script's numbers for its kernels.
enum class Kernel { pace = 1, window, ban, first_claim };

const std::string& script_digest() {
  static const std::string digest = [] {
    std::array<unsigned char, SHA_DIGEST_LENGTH> bytes{};
    const std::string_view source = script_source();
    SHA1(reinterpret_cast<const unsigned char*>(source.data()), source.size(), bytes.data());
    return fmt::format("{:02x}", fmt::join(bytes, ""));
  }();
  return digest;
}

void append(std::vector<double>& out, auto... numbers) {
  (out.push_back(static_cast<double>(numbers)), ...);
}

}  // namespace

void Batch::add(Job& job) {
  append(groups_, job.action(), job.part_size());
  job.for_each_in_part([&](const Job::Operation& operation, std::string_view key) {
    const Charge* charge = operation.charge;
    const auto terms =
        static_cast<double>(charge ? terms_of(job, *charge) : terms_of(job, *operation.claim, key));
    append(groups_, number_of(key), charge && charge->meter->spec().dry_run ? -terms : terms);
  });
}

void Batch::clear() {
  keys_.clear();
  key_numbers_.clear();
  own_keys_.clear();
  known_.clear();
  has_logs_ = false;
  terms_.clear();
  groups_.clear();
  arguments_.clear();
  argument_count_ = 0;
}

std::size_t Batch::number_of(std::string_view key) {
  const auto [entry, is_new] = key_numbers_.try_emplace(key, keys_.size() + 1);
  if (is_new) keys_.push_back(key);
  return entry->second;
}

std::size_t Batch::argument(std::string_view text) {
  append_argument(arguments_, text);
  return 1 + ++argument_count_;
}

std::size_t Batch::terms_of(const Job& job, const Charge& charge) {
  const auto* meter = static_cast<const RedisMeter*>(charge.meter);
  const bool bans = job.action() == Action::ban;
  const Micros receipt = bans                             ? job.group().ban_length
                         : job.action() == Action::refund ? charge.receipt
                                                          : 0;
  for (const Known& known : known_) {
    if (known.meter == meter && known.cost == charge.cost && known.receipt == receipt && !bans)
      return known.position;
  }
  const std::size_t position = 1 + header_size + terms_.size();
  if (!bans) known_.push_back({meter, charge.cost, receipt, position});
  has_logs_ |= meter->is_long_log();

  const Rule& rule = meter->spec().rule;
  const std::size_t lifetime =
      bans ? argument(std::to_string(std::stoll(meter->lifetime()) + receipt / 1000 + 1))
           : argument(meter->lifetime());
  if (const PaceRule* pace = bucket_of(rule)) {
    const Span price = pace->price(charge.cost);
    const auto* warm = std::get_if<WarmRule>(&rule);
    append(terms_, Kernel::pace, lifetime, receipt, pace->count, pace->per, pace->burst,
           pace->capacity.whole, pace->capacity.part, price.whole, price.part, pace->max_wait,
           warm ? warm->warm_up : 0);
  } else if (const auto* window = std::get_if<WindowRule>(&rule)) {
    append(terms_, Kernel::window, lifetime, receipt, window->count, window->per, window->width,
           charge.cost, window->max_wait);
    append_closing_times(meter->spec().calendar.get(), window->per);
  } else {
    const auto& ban = std::get<BanRule>(rule);
    append(terms_, Kernel::ban, lifetime, receipt, ban.first, ban.factor, ban.longest, ban.per);
  }
  return position;
}

/// Redis picks among these by its own clock, which may be a whole window from this node's.
void Batch::append_closing_times(const Calendar* calendar, Micros per) {
  if (calendar == nullptr) return append(terms_, 0, 0, 0);
  const Micros wall = wall_time(clock_);
  const Micros shift = clock_ != nullptr ? to_micros(clock_->steady()) - wall : 0;
  const Micros next = calendar->closes_after(wall);
  append(terms_, calendar->closes_after(std::max<Micros>(wall - per, 0)) + shift, next + shift,
         calendar->closes_after(next) + shift);
}

std::size_t Batch::terms_of(const Job& job, const Claim& claim, std::string_view key) {
  const auto& space = static_cast<const RedisSpace&>(*claim.space);
  const ClaimKind kind = space.spec().kind;
  const std::size_t position = 1 + header_size + terms_.size();
  const std::size_t lifetime =
      argument(std::to_string(std::max<Micros>((claim.lifetime + 999) / 1000, 1)));
  const std::size_t owner = claim.is_forced ? argument(job.group().view(claim.record))
                                            : argument(space.owner_text(claim.owner));
  std::string text;
  std::int64_t extra = space.spec().holders;
  if (kind != ClaimKind::lock && kind != ClaimKind::slot) {
    text.append(job.group().view(claim.record)).append(job.group().view(claim.attachment));
  } else if (job.action() == Action::refund) {
    text = channel_of(key);
  } else if (job.action() == Action::spend) {
    text = space.process();
  }
  if (kind == ClaimKind::lock) {
    // A fence from the clock alone must do where the counter may be on another server.
    const bool counts = job.action() == Action::spend && !job.migrating &&
                        slot_of(own_keys_.emplace_back(fence_key_of(key))) == slot_of(key);
    extra = counts ? static_cast<std::int64_t>(number_of(own_keys_.back())) : 0;
  }
  append(terms_, static_cast<int>(Kernel::first_claim) + static_cast<int>(kind), lifetime, owner,
         argument(text), extra);
  return position;
}

const std::string& Batch::command(Script script, bool clustered) {
  input_.clear();
  append(input_, clock_ != nullptr ? to_micros(clock_->steady()) : -1, has_logs_,
         1 + header_size + terms_.size(), clustered);
  input_.insert(input_.end(), terms_.begin(), terms_.end());
  input_.insert(input_.end(), groups_.begin(), groups_.end());

  command_.clear();
  append_command(command_, 4 + keys_.size() + argument_count_);
  append_argument(command_, script == Script::whole ? "EVAL" : "EVALSHA");
  append_argument(command_, script == Script::whole ? script_source() : script_digest());
  append_argument(command_, std::to_string(keys_.size()));
  for (const std::string_view key : keys_) append_argument(command_, key);
  append_argument(command_,
                  {reinterpret_cast<const char*>(input_.data()), input_.size() * sizeof(double)});
  return command_ += arguments_;
}

bool Batch::settle(std::span<const std::unique_ptr<Job>> jobs, std::string_view reply) {
  std::size_t numbers = 1;
  for (const auto& job : jobs) numbers += 2 * job->part_size();
  if (reply.size() < numbers * sizeof(double)) return false;
  std::string_view records = reply.substr(numbers * sizeof(double));
  const auto take = [&] {
    double number = 0;
    std::memcpy(&number, reply.data(), sizeof number);
    reply.remove_prefix(sizeof number);
    return static_cast<std::int64_t>(number);
  };

  const Micros now = take();
  for (const auto& job : jobs) {
    bool all_fit = true;
    job->for_each_in_part([&](const Job::Operation& operation, std::string_view) {
      const Micros time = take();
      const std::int64_t amount = take();
      const Reading reading{amount >= 0, time, amount >= 0 ? amount : -1 - amount};
      if (job->is_undoing()) return;
      if (Charge* charge = operation.charge) {
        charge->reading = reading;
        charge->receipt = std::visit([&](const auto& rule) { return receipt(rule, reading, now); },
                                     charge->meter->spec().rule);
        all_fit &= !vetoes(*charge);
        return;
      }
      Claim& claim = *operation.claim;
      all_fit &= claim.fits = reading.fits;
      claim.time_left = time;
      claim.fence = reading.fits ? amount : 0;
      claim.found = records.substr(0, reading.fits ? 0 : reading.amount);
      records.remove_prefix(claim.found.size());
      if (job->action() != Action::inspect) return;
      if (const auto holder = holder_of(claim.found))
        claim.age = std::max<Micros>(now - holder->since, 0);
    });
    const bool decides = job->action() == Action::spend || job->action() == Action::look;
    job->settle_part(all_fit || !decides ? GroupStatus::applied : GroupStatus::refused);
  }
  return true;
}

}  // namespace sluice::detail::redis
