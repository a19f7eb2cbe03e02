#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::server {

using Date = std::chrono::system_clock::time_point;

/// One state of the policies.
struct Revision {
  enum class Source { file, edit };

  /// A digest of `policies`, in 12 hexadecimal digits: equal texts have equal versions everywhere.
  std::string version{};
  /// What stands under `policies:`, without that line and its indentation, in UTF-8 with line
  /// feeds.
  std::string policies{};
  /// `edit` if it came through `LiveRules::apply` or `LiveRules::roll_back`, unless it is shared
  /// and brought back the file's own text.
  Source source = Source::file;
  /// When it came into force.
  Date time{};
  /// What its editor said of it.
  std::string note{};
};

struct RulesInForce {
  struct Failure {
    Date time{};
    /// The place, the cause and the remedy.
    std::string problem{};
  };

  Revision revision{};
  /// The rule file's path.
  std::string file{};
  /// The version of the file's own policies, as last loaded.
  std::string file_version{};
  /// Whether edits go to every node through Redis. Otherwise they rewrite the file.
  bool is_shared = false;
  /// Why the saved file, another node's edit or a setting of the store is not in force here. Unset
  /// once that is mended.
  std::optional<Failure> failure{};
};

/// Why nothing was changed.
struct RulesError {
  enum class Kind {
    /// The text, or the file, has a mistake.
    invalid,
    /// The expected version is no longer in force.
    conflict,
    /// The history has no such version.
    unknown_version,
    /// The file cannot be rewritten.
    read_only,
    /// Redis failed. The change may yet come into force.
    unavailable,
  };

  Kind kind = Kind::invalid;
  /// The cause and the remedy.
  std::string problem{};
  /// Within the text that was given, counted from 1; 0 if the problem is not at one of its lines.
  int line = 0;
};

/// A process of `sluice serve`, as of its last heartbeat.
struct Node {
  /// New at each start.
  std::string id{};
  std::string host{};
  Date started{};
  /// When it last gave a heartbeat, which it does twice a second.
  Date seen{};
  std::string sluice_version{};
  std::string rules_version{};
  /// Its `RulesInForce::failure`, or empty.
  std::string error{};
  /// From `LiveRules::report_with`; empty if it has none. Another node's is unchecked bytes.
  std::string report{};
  bool is_this_node = false;
};

/// The rules of a running `sluice serve`. Each change is all or nothing, keeps what was spent, and
/// is logged. Thread-safe. All calls but `in_force` may block, on the disk or for seconds on Redis.
class LiveRules {
 public:
  static constexpr std::size_t max_policies_bytes = std::size_t{1} << 20;
  /// A longer note is cut.
  static constexpr std::size_t max_note_bytes = 200;
  static constexpr std::size_t max_history = 20;
  /// Other nodes get no report that is longer than either.
  static constexpr std::size_t max_report_bytes = std::size_t{16} << 20;
  static constexpr std::size_t max_deflated_report_bytes = std::size_t{512} << 10;

  struct Change {
    /// The version that the editor saw in force.
    std::string expected_version{};
    std::string note{};
  };

  virtual ~LiveRules() = default;

  [[nodiscard]] virtual RulesInForce in_force() const = 0;

  /// What `apply` would find wrong with this text, which is like `Revision::policies`.
  [[nodiscard]] virtual std::optional<RulesError> check(std::string_view policies) = 0;
  /// Without an error, the text is in force on this node by the time that it returns.
  [[nodiscard]] virtual std::optional<RulesError> apply(std::string_view policies,
                                                        const Change& change) = 0;
  /// Newest first, beginning with the revision in force. A version may occur more than once.
  [[nodiscard]] virtual std::vector<Revision> history() = 0;
  /// Applies the text of a version in the history.
  [[nodiscard]] virtual std::optional<RulesError> roll_back(std::string_view version,
                                                            const Change& change) = 0;
  /// Reads this node's file again, as SIGHUP does.
  [[nodiscard]] virtual std::optional<RulesError> reload() = 0;

  /// This node first, with a fresh report, then the others that share its Redis prefix, oldest
  /// first. On the memory store, and while Redis fails, it is this node alone.
  [[nodiscard]] virtual std::vector<Node> nodes() = 0;
  /// `report` is called for each heartbeat and by `nodes`, one call at a time, and must not throw.
  /// Once this returns the one before it is not called again, so pass null before destroying what
  /// it uses.
  virtual void report_with(std::function<std::string()> report) = 0;
};

}  // namespace sluice::server
