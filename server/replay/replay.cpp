#include "replay/replay.hpp"

#include <algorithm>
#include <array>
#include <future>
#include <utility>

#include <fmt/format.h>

#include "replay/merge.hpp"
#include "replay/packed_request.hpp"
#include "replay/tally.hpp"

namespace sluice::replay {
namespace {

/// Has each batch decided on another thread, while the next is gathered.
class Decider {
 public:
  Decider(Rehearsal& rehearsal, Tally& tally) : rehearsal_(rehearsal), tally_(tally) {}

  void add(std::string_view packed) {
    constexpr std::size_t batch_size = std::size_t{1} << 20;
    gathering_ += packed;
    if (gathering_.size() < batch_size) return;
    hand_over();
    busy_ = std::async(std::launch::async, [this] { decide(); });
  }

  void finish() {
    hand_over();
    decide();
  }

 private:
  void hand_over() {
    if (busy_.valid()) busy_.get();
    deciding_.swap(gathering_);
    gathering_.clear();
  }

  void decide() {
    std::array<DecidedRequest, 32> decided;
    for (std::string_view rest = deciding_; !rest.empty();) {
      auto* next = decided.begin();
      for (; next != decided.end() && !rest.empty(); ++next) {
        next->request = take_packed(rest, next->fields);
        rehearsal_.decide(next->request, next->verdicts);
      }
      tally_.add({decided.begin(), next});
    }
  }

  Rehearsal& rehearsal_;
  Tally& tally_;
  std::string gathering_;
  std::string deciding_;
  /// Last, since its destructor waits for the batch.
  std::future<void> busy_;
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
  Tally tally(rules, rehearsal.limits());
  Decider decider(rehearsal, tally);
  std::vector<FileReport> files = merge_logs(options, rehearsal.headers(),
                                             [&](std::string_view packed) { decider.add(packed); });
  decider.finish();

  Report report = tally.report(options.top);
  report.gaps = rehearsal.gaps();
  add_files(report, std::move(files));
  const auto unreadable = std::ranges::find_if(report.files, &FileReport::is_unreadable);
  if (report.requests() == 0 && unreadable != report.files.end())
    throw LogError(fmt::format("{}: {}", unreadable->name, unreadable->problem));
  return report;
}

}  // namespace sluice::replay
