#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "store/file/bytes.hpp"
#include "store/memory/catalog.hpp"

// The body of a state file: see docs/state.md.
namespace sluice::detail {

/// Keys to be saved. Their states are read only as they are written, a slice at a time.
class Snapshot {
 public:
  /// Takes over what the tables have noted since the last call.
  [[nodiscard]] static Snapshot of_changes(MemoryCore& core, Catalog& catalog);
  [[nodiscard]] static Snapshot of_everything(MemoryCore& core, Catalog& catalog);

  [[nodiscard]] bool empty() const { return parts_.empty(); }
  /// May be repeated.
  void write(MemoryCore& core, Encoder& out) const;

 private:
  struct Part {
    TableName name;
    std::shared_ptr<AnyTable> table;
    std::unique_ptr<TableChanges> shards = std::make_unique<TableChanges>();
  };

  std::vector<Part> parts_;
};

/// When snapshots are read, in the store's time.
struct Resumption {
  Micros saved_at = 0;
  Micros now = 0;
  /// How far the date has been put back since `saved_at`. Signatures stay fresh for that much
  /// longer, so nonces must too.
  Micros date_lag = 0;
  /// Of the file, which bounds the room that is made for its keys.
  std::uint64_t bytes = 0;
};

/// Applies snapshots, oldest first, to tables that nothing else uses yet. Throws `UnusableFile`.
void read_snapshots(Decoder& in, Catalog& catalog, const Resumption& when);

}  // namespace sluice::detail
