#include "store/redis/batch.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include <fmt/format.h>
#include <openssl/sha.h>
#include <boost/container/small_vector.hpp>

#include "store/lock_holder.hpp"
#include "store/redis/resp.hpp"
#include "store/redis/script.hpp"

namespace sluice::detail::redis {
namespace {

static_assert(std::endian::native == std::endian::little, "the script reads little-endian doubles");

constexpr std::size_t header_size = 6;
/// The action, the size of a group and the number of groups.
constexpr std::size_t run_header_size = 3;
/// The script adds a section's size to its tag, so tags are multiples of this.
constexpr std::int64_t section_sizes = 1 << 20;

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

void append(auto& out, auto... numbers) { (out.push_back(static_cast<double>(numbers)), ...); }

}  // namespace

void Batch::add(Job& job) {
  boost::container::small_vector<double, 8> terms;
  boost::container::small_vector<double, 8> places;
  job.for_each_in_part([&](const Job::Operation& operation, std::string_view key) {
    const Charge* charge = operation.charge;
    append(terms, charge ? terms_of(job, *charge) : terms_of(job, *operation.claim, key));
    append(places,
           place_of(key, charge ? static_cast<const RedisMeter*>(charge->meter)->section() : 0));
  });
  const bool continues_run =
      !runs_.empty() && runs_[run_] == static_cast<double>(job.action()) &&
      runs_[run_ + 1] == static_cast<double>(terms.size()) &&
      std::ranges::equal(terms, std::span(runs_).subspan(run_ + run_header_size, terms.size()));
  if (!continues_run) {
    run_ = runs_.size();
    append(runs_, job.action(), terms.size(), 0);
    runs_.insert(runs_.end(), terms.begin(), terms.end());
  }
  ++runs_[run_ + 2];
  runs_.insert(runs_.end(), places.begin(), places.end());
  operations_ += places.size();
}

void Batch::clear() {
  keys_.clear();
  key_numbers_.clear();
  first_.clear();
  further_.clear();
  own_keys_.clear();
  known_.clear();
  has_logs_ = false;
  terms_.clear();
  runs_.clear();
  operations_ = 0;
  arguments_.clear();
  argument_count_ = 0;
}

std::ptrdiff_t Batch::place_of(std::string_view key, std::uint32_t section) {
  const auto [entry, is_new] = key_numbers_.try_emplace(key, keys_.size() + 1);
  const std::size_t number = entry->second;
  if (is_new) {
    keys_.push_back(key);
    first_.push_back({section, number});
  }
  Place& first = first_[number - 1];
  if (first.section == section) return static_cast<std::ptrdiff_t>(number);
  std::size_t further = first.next;
  while (further != 0 && further_[further - 1].section != section)
    further = further_[further - 1].next;
  if (further == 0) {
    further_.push_back({section, number, first.next});
    further = first.next = further_.size();
  }
  return -static_cast<std::ptrdiff_t>(further);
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
  const std::int64_t lifetime = meter->lifetime() + (bans ? receipt / 1000 + 1 : 0);
  const auto begin = [&](Kernel kernel) {
    append(terms_, kernel, argument(std::to_string(lifetime)), !meter->spec().dry_run, receipt,
           meter->section() * section_sizes, lifetime * 1000);
  };
  if (const PaceRule* pace = bucket_of(rule)) {
    const Span price = pace->price(charge.cost);
    const auto* warm = std::get_if<WarmRule>(&rule);
    begin(Kernel::pace);
    append(terms_, pace->count, pace->per, pace->burst, pace->capacity.whole, pace->capacity.part,
           price.whole, price.part, pace->max_wait, warm ? warm->warm_up : 0);
  } else if (const auto* window = std::get_if<WindowRule>(&rule)) {
    begin(Kernel::window);
    append(terms_, window->count, window->per, window->width, charge.cost, window->max_wait);
    append_closing_times(meter->spec().calendar.get(), window->per);
  } else {
    const auto& ban = std::get<BanRule>(rule);
    begin(Kernel::ban);
    append(terms_, ban.first, ban.factor, ban.longest, ban.per);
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
    extra = counts ? place_of(own_keys_.back(), 0) : 0;
  }
  append(terms_, static_cast<int>(Kernel::first_claim) + static_cast<int>(kind), lifetime, true,
         owner, argument(text), extra);
  return position;
}

const std::string& Batch::command(Script script, bool clustered) {
  const std::size_t further = 1 + header_size + terms_.size();
  input_.clear();
  append(input_, clock_ != nullptr ? to_micros(clock_->steady()) : -1, has_logs_,
         further + further_.size(), clustered, further, operations_);
  input_.insert(input_.end(), terms_.begin(), terms_.end());
  for (const Place& place : further_) append(input_, place.key_number);
  // The further places follow the keys, whose number is only now known.
  for (const double number : runs_)
    append(input_, number < 0 ? static_cast<double>(keys_.size()) - number : number);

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
