#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "kernel/claim.hpp"
#include "store/group.hpp"
#include "store/memory/table.hpp"

namespace sluice::detail {

/// A claim's record, whose attachment counts toward a store's total for as long as it lives.
class Record {
 public:
  /// Stored replies beyond this many bytes in all are not kept.
  static constexpr std::size_t max_attached = std::size_t{256} << 20;

  Record(std::string_view text, std::string_view attachment, std::atomic<std::size_t>& attached);
  Record(const Record&) = delete;
  Record& operator=(const Record&) = delete;
  ~Record() { total_ -= counted_; }

  [[nodiscard]] const std::string& text() const { return text_; }

  /// For a lock, whose text is its key.
  Micros taken_at = 0;
  std::int64_t fence = 0;

 private:
  std::string text_;
  std::atomic<std::size_t>& total_;
  std::size_t counted_ = 0;
};

struct RecordedClaim : ClaimState {
  std::unique_ptr<Record> record;
};

/// The claims of one space. There is no overflow: a claim with no room fails.
/// Calls need the key's stripe's lock.
class ClaimTable final : public Table<RecordedClaim> {
 public:
  ClaimTable(std::shared_ptr<KeyBudget::Account> account, std::atomic<std::size_t>& attached)
      : Table(std::move(account)), attached_(attached) {}

  /// Sets `fits`, and for a claim that is another's what there is to know of it.
  void look_at(Fingerprint key, Claim& claim, Micros now);
  /// Takes a claim that fits, with room that was reserved for it. A lock must have its fence.
  void take(Fingerprint key, const Group& group, const Claim& claim, Micros now);
  /// These two set `fits`.
  void renew(Fingerprint key, const Group& group, Claim& claim, Micros now);
  void release(Fingerprint key, Claim& claim, Micros now);
  /// As `Action::inspect`, and the release of what that found.
  void inspect(Fingerprint key, Claim& claim, Micros now);
  void force(Fingerprint key, const Group& group, Claim& claim, Micros now);
  /// For a table of locks: one step of a pass, which adds the held keys that begin with `prefix`.
  void list_locks(std::size_t stripe, Cursor& cursor, Micros now, std::string_view prefix,
                  std::vector<std::string>& keys);

 private:
  void write(RecordedClaim& state, const Group& group, const Claim& claim, Micros now);

  std::atomic<std::size_t>& attached_;
};

}  // namespace sluice::detail
