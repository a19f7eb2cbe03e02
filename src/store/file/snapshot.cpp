#include "store/file/snapshot.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>
#include <type_traits>
#include <utility>
#include <variant>

#include "store/memory/pass.hpp"
#include "store/memory/tally.hpp"

namespace sluice::detail {
namespace {

/// What follows in a table.
enum class Item : std::uint8_t { end, shard, keys };

/// Holds the claims of the last process, so that no admission of this one can release them.
constexpr Owner former_owner = std::numeric_limits<Owner>::max();

template <class Typed>
constexpr bool has_rules = std::derived_from<typename Typed::Value, PaceState>;

/// Calls `use` with the `std::type_identity` of the table that has this name.
template <std::size_t Index = 0>
void with_table_type(const TableName& name, const auto& use) {
  if constexpr (Index == std::variant_size_v<Rule>) {
    require_sound(name.aspect == TableName::claims);
    use(std::type_identity<ClaimTable>());
  } else if (name.aspect != TableName::claims && name.kind == Index) {
    use(std::type_identity<RuleTable<std::variant_alternative_t<Index, Rule>>>());
  } else {
    with_table_type<Index + 1>(name, use);
  }
}

void put_state(Encoder& out, const PaceState& state) {
  out.put(state.full_at, state.part, state.rule_id);
}

void put_state(Encoder& out, const WarmState& state) {
  put_state(out, static_cast<const PaceState&>(state));
  out.put(state.warmth);
}

void put_state(Encoder& out, const BanState& state) { out.put(state.until, state.length); }

void put_state(Encoder& out, const Cells& cells) {
  out.put(cells.size());
  for (std::uint32_t i = 0; i < cells.size(); ++i) out.put(cells[i].at, cells[i].count);
}

void put_state(Encoder& out, const RecordedClaim& claim) {
  out.put(claim.expires, claim.record != nullptr);
  if (!claim.record) return;
  const Record& record = *claim.record;
  out.put(record.taken_at, record.fence);
  out.put_text(record.text());
}

template <class Typed>
class TableWriter {
 public:
  TableWriter(Typed& table, Encoder& out) : table_(table), out_(out) {}

  void write(MemoryCore& core, const TableChanges& shards) {
    std::array<bool, stripe_count> is_begun{};
    pass_over_stripes(
        core,
        [&](std::size_t stripe, Cursor& cursor, Micros /*now*/) {
          if (shards[stripe].empty()) {
            cursor.at = Cursor::end;
            return;
          }
          if (!std::exchange(is_begun[stripe], true)) begin_shard(stripe, shards[stripe].whole);
          write_slice(stripe, cursor, shards[stripe]);
        },
        [&] { out_.flush(); });
    // Last, so that they include any that a reload has added meanwhile.
    write_rules();
  }

 private:
  using State = typename Typed::Value;

  void begin(Item item, std::size_t stripe) {
    out_.put(static_cast<std::uint8_t>(item), static_cast<std::uint8_t>(stripe));
  }

  void begin_shard(std::size_t stripe, bool is_whole) {
    const auto& overflow = table_.overflow(stripe);
    begin(Item::shard, stripe);
    out_.put(is_whole, overflow != nullptr);
    if (!overflow) return;
    for (const State& state : *overflow) put_state(out_, state);
  }

  void write_slice(std::size_t stripe, Cursor& cursor, const ShardChanges& changes) {
    Shard<State>& shard = table_.shard(stripe);
    begin(Item::keys, stripe);
    out_.put(static_cast<std::uint32_t>(shard.size()));
    const auto put_key = [&](Fingerprint key, const State& state) {
      out_.put(key);
      put_state(out_, state);
      return true;
    };
    if (changes.whole) {
      shard.filter_slice(cursor, put_key);
    } else {
      // Here the cursor counts keys. Each costs a cache miss, so a slice has fewer.
      const std::size_t end = std::min(cursor.at + slice_size / 4, changes.keys.size());
      const State none{};
      for (const Fingerprint key : std::span(changes.keys).first(end).subspan(cursor.at)) {
        const State* state = shard.find(key);
        put_key(key, state != nullptr ? *state : none);
      }
      cursor.at = end == changes.keys.size() ? Cursor::end : end;
    }
    out_.put(Fingerprint{0});
  }

  void write_rules() {
    out_.put(static_cast<std::uint8_t>(Item::end), table_.period());
    if constexpr (has_rules<Typed>) {
      const std::vector<PaceRule> rules = table_.rules();
      out_.put(static_cast<std::uint32_t>(rules.size()));
      for (const PaceRule& rule : rules) out_.put(rule.count, rule.per, rule.burst, rule.max_wait);
    }
  }

  Typed& table_;
  Encoder& out_;
};

/// One that is long enough to hold a reply counts toward the total of those, but is never dropped.
std::unique_ptr<Record> restored_record(std::string_view text, std::atomic<std::size_t>& attached) {
  constexpr std::size_t longest_bare = 64;
  if (text.size() > longest_bare) {
    auto counted = std::make_unique<Record>("", text, attached);
    if (!counted->text().empty()) return counted;
  }
  return std::make_unique<Record>(text, "", attached);
}

template <class Typed>
class TableReader {
 public:
  TableReader(Typed& table, Decoder& in, const Resumption& when, std::atomic<std::size_t>& attached)
      : table_(table), in_(in), when_(when), attached_(attached) {}

  void read() {
    for (Item item{}; (item = static_cast<Item>(in_.get<std::uint8_t>())) != Item::end;) {
      require_sound(item == Item::shard || item == Item::keys);
      const std::size_t stripe = in_.get<std::uint8_t>();
      item == Item::shard ? read_shard(stripe) : read_keys(stripe);
    }
    read_rules();
  }

 private:
  using State = typename Typed::Value;

  bool get_flag() { return in_.get<std::uint8_t>() != 0; }

  Micros get_time() {
    Micros time = 0;
    in_.fill_times(time);
    return time;
  }

  void read_shard(std::size_t stripe) {
    if (get_flag()) table_.forget(stripe);
    auto& overflow = table_.overflow(stripe);
    overflow = get_flag() ? std::make_unique<typename Typed::Overflow>() : nullptr;
    if (!overflow) return;
    for (State& state : *overflow) get_state(state);
  }

  void read_keys(std::size_t stripe) {
    // Keys come in the order of their slots, so in a smaller array they would all collide.
    const auto size =
        std::min<std::uint64_t>(in_.get<std::uint32_t>(), when_.bytes / sizeof(Fingerprint));
    if (!table_.shard(stripe).has_room_for(size)) table_.shard(stripe).resize(size);
    for (Fingerprint key = 0; (key = in_.get<Fingerprint>()) != 0;) {
      State state{};
      get_state(state);
      table_.restore(key, std::move(state));
      if (when_.date_lag > 0) table_.touch(key);
    }
  }

  void read_rules() {
    table_.serve_period(get_time());
    if constexpr (has_rules<Typed>) {
      std::vector<PaceRule> rules;
      for (auto left = in_.get<std::uint32_t>(); left > 0; --left) {
        std::int64_t count = 0;
        Micros per = 0;
        std::int64_t burst = 0;
        Micros max_wait = 0;
        in_.fill_times(count, per, burst, max_wait);
        require_sound(count > 0 && per > 0);
        rules.emplace_back(count, per, burst, max_wait);
      }
      table_.restore_rules(std::move(rules));
    }
  }

  void get_state(PaceState& state) {
    state.full_at = get_time();
    in_.fill(state.part, state.rule_id);
  }

  void get_state(WarmState& state) {
    get_state(static_cast<PaceState&>(state));
    in_.fill_times(state.warmth);
  }

  void get_state(BanState& state) { in_.fill_times(state.until, state.length); }

  void get_state(Cells& cells) {
    for (auto left = in_.get<std::uint32_t>(); left > 0; --left)
      cells.push({get_time(), in_.get<std::uint32_t>()});
  }

  void get_state(RecordedClaim& claim) {
    claim.owner = former_owner;
    in_.fill_times(claim.expires);
    if (claim.expires > when_.saved_at) claim.expires += when_.date_lag;
    if (!get_flag()) return;
    const Micros taken_at = get_time();
    const auto fence = in_.get<std::int64_t>();
    const std::string_view text = in_.get_text();
    // A lapsed reply must not use up the room of a live one.
    if (is_free(claim, when_.now)) return;
    claim.record = restored_record(text, attached_);
    claim.record->taken_at = taken_at;
    claim.record->fence = fence;
  }

  Typed& table_;
  Decoder& in_;
  Resumption when_;
  std::atomic<std::size_t>& attached_;
};

}  // namespace

Snapshot Snapshot::of_changes(MemoryCore& core, Catalog& catalog) {
  const auto is_changed = [](const TableName& /*name*/, const AnyTable& table) {
    return table.changes.is_raised();
  };
  Snapshot snapshot;
  for (const auto& [name, table] : catalog.select(is_changed))
    snapshot.parts_.push_back({name, table});
  for (const Part& part : snapshot.parts_) {
    part.table->changes.lower();
    for (std::size_t stripe = 0; stripe < stripe_count; ++stripe) {
      std::unique_lock lock(core.stripes[stripe]);
      auto& keys = ((*part.shards)[stripe] = part.table->changes.take(stripe)).keys;
      lock.unlock();
      std::ranges::sort(keys);
      keys.erase(std::ranges::unique(keys).begin(), keys.end());
    }
  }
  return snapshot;
}

Snapshot Snapshot::of_everything(MemoryCore& core, Catalog& catalog) {
  Snapshot snapshot;
  for (const auto& [name, table] : catalog.select([](const auto&...) { return true; })) {
    Part part{name, table};
    for (std::size_t stripe = 0; stripe < stripe_count; ++stripe) {
      const std::lock_guard lock(core.stripes[stripe]);
      (*part.shards)[stripe].whole = table->holds_state(stripe);
    }
    if (std::ranges::any_of(*part.shards, &ShardChanges::whole))
      snapshot.parts_.push_back(std::move(part));
  }
  return snapshot;
}

void Snapshot::write(MemoryCore& core, Encoder& out) const {
  for (const Part& part : parts_) {
    const TableName& name = part.name;
    for (const std::string* text : {&name.account, &name.identity, &name.aspect})
      out.put_text(*text);
    out.put(static_cast<std::uint8_t>(name.kind));
    with_table_type(name, [&]<class Typed>(std::type_identity<Typed>) {
      TableWriter(static_cast<Typed&>(*part.table), out).write(core, *part.shards);
    });
  }
}

void read_snapshots(Decoder& in, Catalog& catalog, const Resumption& when) {
  while (in.has(1)) {
    TableName name;
    for (std::string* text : {&name.account, &name.identity, &name.aspect}) *text = in.get_text();
    name.kind = in.get<std::uint8_t>();
    Resumption own = when;
    if (!name.holds(ClaimKind::nonce)) own.date_lag = 0;
    with_table_type(name, [&]<class Typed>(std::type_identity<Typed>) {
      TableReader(*catalog.table<Typed>(name), in, own, catalog.attached_bytes()).read();
    });
  }
}

}  // namespace sluice::detail
