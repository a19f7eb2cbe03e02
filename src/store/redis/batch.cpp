#include "store/redis/batch.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include <fmt/format.h>
#include <openssl/sha.h>

#include "store/redis/resp.hpp"
#include "store/redis/script.hpp"

namespace sluice::detail::redis {
namespace {

static_assert(std::endian::native == std::endian::little, "the script reads little-endian doubles");

constexpr std::size_t header_size = 3;
constexpr std::size_t terms_size = 10;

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
  job.for_each_in_part([&](const Charge& charge, std::string_view key) {
    const Micros receipt = job.action() == Action::refund ? charge.receipt : 0;
    append(groups_, number_of(key),
           position_of({static_cast<const RedisMeter*>(charge.meter), charge.cost, receipt}));
  });
}

void Batch::clear() {
  keys_.clear();
  key_numbers_.clear();
  terms_.clear();
  groups_.clear();
}

std::size_t Batch::number_of(std::string_view key) {
  const auto [entry, is_new] = key_numbers_.try_emplace(key, keys_.size() + 1);
  if (is_new) keys_.push_back(key);
  return entry->second;
}

std::size_t Batch::position_of(const Terms& terms) {
  const std::size_t index = std::ranges::find(terms_, terms) - terms_.begin();
  if (index == terms_.size()) terms_.push_back(terms);
  return 1 + header_size + index * terms_size;
}

const std::string& Batch::command(Script script, std::optional<Micros> now) {
  const bool has_logs =
      std::ranges::any_of(terms_, [](const Terms& terms) { return terms.meter->is_long_log(); });
  input_.clear();
  append(input_, now.value_or(-1), has_logs, 1 + header_size + terms_.size() * terms_size);
  std::size_t lifetime_argument = 1;
  for (const auto& [meter, cost, receipt] : terms_) {
    ++lifetime_argument;
    if (const auto* pace = std::get_if<PaceRule>(&meter->spec().rule)) {
      const Span price = pace->price(cost);
      append(input_, 1, lifetime_argument, receipt, pace->count, pace->per, pace->burst,
             pace->capacity.whole, pace->capacity.part, price.whole, price.part);
    } else {
      const auto& window = std::get<WindowRule>(meter->spec().rule);
      append(input_, 2, lifetime_argument, receipt, window.count, window.per, window.width, cost, 0,
             0, 0);
    }
  }
  input_.insert(input_.end(), groups_.begin(), groups_.end());

  command_.clear();
  append_command(command_, 4 + keys_.size() + terms_.size());
  append_argument(command_, script == Script::whole ? "EVAL" : "EVALSHA");
  append_argument(command_, script == Script::whole ? script_source() : script_digest());
  append_argument(command_, std::to_string(keys_.size()));
  for (const std::string_view key : keys_) append_argument(command_, key);
  append_argument(command_,
                  {reinterpret_cast<const char*>(input_.data()), input_.size() * sizeof(double)});
  for (const Terms& terms : terms_) append_argument(command_, terms.meter->lifetime());
  return command_;
}

bool Batch::settle(std::span<const std::unique_ptr<Job>> jobs, std::string_view reply) {
  std::size_t numbers = 1;
  for (const auto& job : jobs) numbers += 2 * job->part_size();
  if (reply.size() != numbers * sizeof(double)) return false;
  const auto take = [&] {
    double number = 0;
    std::memcpy(&number, reply.data(), sizeof number);
    reply.remove_prefix(sizeof number);
    return static_cast<std::int64_t>(number);
  };

  const Micros now = take();
  for (const auto& job : jobs) {
    bool all_fit = true;
    job->for_each_in_part([&](Charge& charge, std::string_view) {
      const Micros time = take();
      const std::int64_t amount = take();
      if (job->action() == Action::refund) return;
      charge.reading = {amount >= 0, time, amount >= 0 ? amount : -1 - amount};
      charge.receipt =
          std::visit([&](const auto& rule) { return receipt(rule, charge.reading, now); },
                     charge.meter->spec().rule);
      all_fit &= charge.reading.fits;
    });
    job->settle_part(all_fit ? GroupStatus::applied : GroupStatus::refused);
  }
  return true;
}

}  // namespace sluice::detail::redis
