#include "store/file/nonce_watch.hpp"

#include <algorithm>
#include <string>
#include <system_error>

#include "store/file/bytes.hpp"
#include "store/file/moment.hpp"

namespace sluice::detail {

std::optional<Micros> NonceWatch::latest_date_in(const File& file) {
  const BootId boot = this_boot();
  constexpr std::size_t size = sizeof boot + sizeof(Micros);
  Decoder in(file.read(0, size));
  if (boot == BootId{} || !in.has(size) || !std::ranges::equal(in.get_raw(boot.size()), boot))
    return std::nullopt;
  return in.get<Micros>();
}

void NonceWatch::keep_in(std::shared_ptr<const File> file) {
  const std::lock_guard lock(mutex_);
  if (file == file_) return;
  file_ = std::move(file);
  write(latest_);
}

void NonceWatch::reset() {
  const std::lock_guard lock(mutex_);
  write(0);
}

bool NonceWatch::may_be_lost(Micros signed_at, Micros max_age) const {
  const bool is_covered =
      signed_at <= loss_.dated_until ||
      (loss_.accepted_until != 0 && signed_at <= loss_.accepted_until + max_age);
  // By then all of them are stale, and a date that was far ahead must not refuse for ever.
  return is_covered && store_time_() <= loss_.noticed_at + 2 * max_age;
}

void NonceWatch::accept(Micros signed_at) {
  if (signed_at <= latest_) return;
  constexpr Micros second = 1'000'000;
  const std::lock_guard lock(mutex_);
  if (signed_at > latest_) write((signed_at + second - 1) / second * second);
}

void NonceWatch::write(Micros date) {
  if (file_) {
    const BootId boot = this_boot();
    Encoder out;
    out.put_raw({boot.data(), boot.size()});
    out.put(date);
    try {
      file_->write(0, out.bytes());
    } catch (const std::system_error&) {
      // With no date, the next process assumes the worst.
      file_->truncate(0);
    }
  }
  latest_ = date;
}

}  // namespace sluice::detail
