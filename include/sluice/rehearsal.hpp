#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/clock.hpp>
#include <sluice/http.hpp>
#include <sluice/limit.hpp>
#include <sluice/permit.hpp>
#include <sluice/rules.hpp>

namespace sluice {

/// What a log says of one request. All of it is borrowed, and what is empty is unknown.
struct LoggedRequest {
  /// Since the Unix epoch.
  Duration time{};
  /// Whether the log dropped the fraction of its second.
  bool in_whole_seconds = false;
  /// Whether it is from a decision log. `fields` are then pseudonyms under names such as
  /// "param.mobile", and `status` is that of Sluice's own refusal.
  bool is_masked = false;
  int status = 0;
  std::string_view method{};
  std::string_view target{};
  /// An address, or a name that stands for one.
  std::string_view peer{};
  std::string_view user{};
  /// Those of `Rehearsal::headers` that the log has, named exactly as there.
  std::span<const Field> fields{};
};

struct RehearsedLimit {
  /// An index into the rules' policies, in the order of their names.
  std::size_t policy = 0;
  /// As `Rejection::limit`.
  std::string label{};
  /// With the fields of its key in the order in which a verdict's has their values.
  Limit limit{};
  /// Whether its key is the same for all callers, as `global` is.
  bool is_shared = false;
};

/// What one limit made of one request.
struct LimitVerdict {
  enum class Kind {
    fits,
    /// It passes after a wait.
    queued,
    refused,
    banned,
    /// It is over a `dry_run` limit.
    would_refuse,
    /// It is over the limit, but something that the log lacks might have let it pass.
    may_refuse,
  };

  /// An index into `Rehearsal::limits`.
  std::size_t limit = 0;
  Kind kind = Kind::fits;
  /// What the request is counted under, and a keyed hash of that.
  std::string_view key{};
  std::uint64_t key_hash = 0;
  /// False if the limit's `counts` passes over a request with this status.
  bool counts = true;
  /// Whether `overrides` gives the key a count of its own.
  bool is_overridden = false;
};

struct Verdicts {
  std::optional<Rejection> rejection{};
  /// Those that matched, as `RehearsedLimit::policy`.
  std::vector<std::size_t> policies{};
  /// One for each limit that could count the request.
  std::vector<LimitVerdict> limits{};
  /// What their keys borrow from, so a copy of this struct borrows from the original.
  std::string key_text{};
};

/// A part of the rules that could not be applied as written.
struct Gap {
  std::size_t policy = 0;
  /// An index into `Rehearsal::limits`, unless it concerns the whole policy.
  std::optional<std::size_t> limit{};
  /// What was done, and why.
  std::string text{};
  /// How many it concerned.
  std::uint64_t requests = 0;
};

struct RehearsalOptions {
  /// Whether a request without a user had none, rather than one that the log does not name.
  bool log_names_users = false;
};

/// Decides past requests as an engine would have: on their own clock, without waiting, and in
/// memory of its own. It opens no socket and writes no file. What a request's record cannot tell
/// never refuses it. For one thread at a time.
class Rehearsal {
 public:
  /// `rules` must be valid.
  explicit Rehearsal(const Rules& rules, const RehearsalOptions& options = {});
  Rehearsal(const Rehearsal&) = delete;
  Rehearsal& operator=(const Rehearsal&) = delete;
  ~Rehearsal();

  [[nodiscard]] const std::vector<RehearsedLimit>& limits() const;
  /// The request headers that it can use, in small letters.
  [[nodiscard]] const std::vector<std::string>& headers() const;

  /// Requests must come in time order. Replaces `verdicts`, and reuses its memory.
  void decide(const LoggedRequest& request, Verdicts& verdicts);
  /// Those met so far.
  [[nodiscard]] std::vector<Gap> gaps() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

/// The key of a verdict on `request` as a person would write it. It may hold any byte. A header or
/// cookie that could be a credential stays a digest.
[[nodiscard]] std::string caller_name(std::string_view key, const LoggedRequest& request);

}  // namespace sluice
