#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/store.hpp>

namespace sluice {

/// Redis failed. What was asked of it may or may not have been done.
class BoardError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Where the nodes of one Redis prefix post their heartbeats and their edits of the policies.
///
/// An edit belongs to a base: the version of the rule file's policies that it replaces, which is
/// letters and digits. It is dropped once there are nodes and none has that base.
///
/// Thread-safe. Each call blocks, for a few seconds at most, and may throw `BoardError`.
class Board {
 public:
  static constexpr std::size_t max_history = 20;
  static constexpr std::size_t max_listed_nodes = 256;

  struct Edit {
    /// Rises with each edit; 0 if there is none.
    std::int64_t serial = 0;
    std::string record{};
  };
  struct News {
    /// Its `record` is empty unless it is later than the one that was known.
    Edit edit{};
    /// Whether no node had this base until now.
    bool is_new_base = false;
  };

  /// `node` is letters and digits that no other node has. Throws `ConfigError`.
  Board(const StoreOptions& store, std::string node);
  ~Board();

  /// Lists this node for the next 10 seconds.
  News beat(std::string_view base, std::int64_t known_serial, std::string_view heartbeat);
  void leave();
  /// The last of each listed node.
  [[nodiscard]] std::vector<std::string> heartbeats();

  [[nodiscard]] Edit edit(std::string_view base);
  /// Posts an edit, adds it to the history, and gives its serial. Nothing if there is a later edit
  /// than the known one.
  [[nodiscard]] std::optional<std::int64_t> post(std::string_view base, std::int64_t known_serial,
                                                 std::string_view record);
  /// Puts back an edit that Redis has lost, unless there is a later one.
  void restore(std::string_view base, const Edit& edit);

  /// Adds to the history only.
  void remember(std::string_view record);
  /// Newest first.
  [[nodiscard]] std::vector<std::string> history();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace sluice
