#include "replay/replay.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "replay/limit_tally.hpp"
#include "replay/merge.hpp"
#include "replay/packed_request.hpp"
#include "replay/side_thread.hpp"
#include "replay/tally.hpp"

namespace sluice::replay {
namespace {

/// Has each batch decided on another thread, while the caller's tallies the one before and gathers
/// the next. That splits the work about evenly.
class Decider {
 public:
  Decider(const Rules& rules, Rehearsal& rehearsal)
      : rehearsal_(rehearsal),
        tally_(rules),
        limits_(tally_.report().policies, rehearsal.limits()) {}

  void add(std::string_view packed) {
    constexpr std::size_t batch_size = std::size_t{512} << 10;
    gathering_.packed += packed;
    if (gathering_.packed.size() >= batch_size) hand_over();
  }

  /// With `top` callers for each limit, and without what concerns files.
  Report finish(std::size_t top) {
    hand_over();
    thread_.wait();
    limits_.add(deciding_);
    Report report = tally_.report();
    report.limits = limits_.report(top);
    report.gaps = rehearsal_.gaps();
    return report;
  }

 private:
  void hand_over() {
    thread_.wait();
    std::swap(deciding_, gathering_);
    thread_.start();
    limits_.add(gathering_);
    gathering_.clear();
  }

  void decide() {
    std::vector<Field> fields;
    Verdicts verdicts;
    for (std::string_view rest = deciding_.packed; !rest.empty();) {
      const std::size_t request_at = deciding_.packed.size() - rest.size();
      const LoggedRequest request = take_packed(rest, fields);
      rehearsal_.decide(request, verdicts);
      tally_.add(request, verdicts);
      for (const LimitVerdict& verdict : verdicts.limits)
        deciding_.note(request_at, request, verdict);
    }
  }

  // The other thread's while it runs.
  Batch deciding_;
  Rehearsal& rehearsal_;
  Tally tally_;

  Batch gathering_;
  LimitTallies limits_;
  /// Last, since its destructor waits for the batch.
  SideThread thread_{[this] { decide(); }};
};

void add_lines(Lines& sum, const Lines& more) {
  sum.count == 0 ? void(sum = more) : void(sum.count += more.count);
}

void add_files(Report& report, std::vector<FileReport> files) {
  for (const FileReport& file : files) {
    add_lines(report.late, file.late);
    for (const auto& [flaw, lines] : file.skipped) {
      add_lines(report.skipped_by_flaw[flaw], lines);
      report.skipped += lines.count;
    }
  }
  report.admitted += report.late.count;
  report.files = std::move(files);
}

}  // namespace

Report replay(const Rules& rules, const ReplayOptions& options) {
  Rehearsal rehearsal(rules, options.rehearsal);
  Decider decider(rules, rehearsal);
  std::vector<FileReport> files = merge_logs(options, rehearsal.headers(),
                                             [&](std::string_view packed) { decider.add(packed); });
  Report report = decider.finish(options.top);
  add_files(report, std::move(files));
  const auto unreadable = std::ranges::find_if(report.files, &FileReport::is_unreadable);
  if (report.requests() == 0 && unreadable != report.files.end())
    throw LogError(fmt::format("{}: {}", unreadable->name, unreadable->problem));
  return report;
}

}  // namespace sluice::replay
