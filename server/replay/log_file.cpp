#include "replay/log_file.hpp"

#include <algorithm>
#include <filesystem>
#include <system_error>
#include <utility>

#include <fmt/format.h>

#include "replay/replay.hpp"
#include "replay/wording.hpp"

namespace sluice::replay {
namespace {

std::string why_unreadable(const FileReport& report) {
  if (report.skipped.empty()) return report.dropped > 0 ? "" : "it is empty";
  const auto& [flaw, lines] = *std::ranges::max_element(
      report.skipped, {}, [](const auto& entry) { return entry.second.count; });
  return fmt::format(
      "no line can be read: line {} {}; give an access log in the common or combined format, or "
      "with a JSON object on each line",
      lines.line, cause_of(flaw));
}

}  // namespace

LogFile::LogFile(std::string path, LineParser& parser)
    : path_(std::move(path)),
      parser_(&parser),
      report_{.name = path_ == "-" ? "standard input" : shown(path_, path_.size())} {
  std::error_code is_no_file;
  const std::uintmax_t size = std::filesystem::file_size(path_, is_no_file);
  open();
  // A pipe cannot be read twice, so it counts as the earliest until it has begun.
  if (path_ == "-" || is_no_file) return;
  size_ = size;
  if (const LoggedRequest* first = next_request()) reached_ = first->time;
  if (const LoggedRequest* second = next_request()) reached_ = std::min(reached_, second->time);
  reader_.reset();
  line_number_ = 0;
  report_ = {.name = report_.name};
}

void LogFile::open() {
  try {
    reader_.emplace(path_);
  } catch (const std::system_error& error) {
    throw LogError(fmt::format("{}: cannot read the log ({}); check its path and permissions",
                               report_.name, error.code().message()));
  }
}

bool LogFile::read_into(Horizon& horizon) {
  constexpr int requests_in_a_turn = 256;
  if (!reader_) open();
  for (int i = 0; i < requests_in_a_turn; ++i) {
    const LoggedRequest* request = next_request();
    if (request == nullptr) {
      close();
      return false;
    }
    ++report_.requests;
    report_.decisions += request->is_masked;
    request->time < reached_ - Horizon::length ? count(report_.late) : horizon.add(*request);
    reached_ = std::max(reached_, std::min(previous_, request->time));
    previous_ = request->time;
  }
  return true;
}

const LoggedRequest* LogFile::next_request() {
  using State = LineReader::Line::State;
  while (const std::optional<LineReader::Line> line = reader_->next()) {
    ++line_number_;
    if (line->state != State::whole) {
      count(report_.skipped[line->state == State::too_long ? Flaw::too_long : Flaw::cut_short]);
    } else if (!line->text.empty()) {
      const ParsedLine& parsed = parser_->parse(line->text);
      if (!parsed.flaw && !parsed.dropped) return &parsed.request;
      if (parsed.flaw) count(report_.skipped[*parsed.flaw]);
      report_.dropped += parsed.dropped.value_or(0);
    }
  }
  return nullptr;
}

void LogFile::count(Lines& lines) const {
  if (lines.count++ > 0) return;
  lines.file = report_.name;
  lines.line = line_number_;
}

void LogFile::close() {
  report_.problem = reader_->fault();
  report_.is_unreadable =
      report_.requests == 0 && (!report_.problem.empty() || !report_.skipped.empty());
  if (report_.problem.empty() && report_.requests == 0) report_.problem = why_unreadable(report_);
  reader_.reset();
}

std::uint64_t LogFile::bytes_read() const {
  if (reader_) return reader_->bytes_read();
  return line_number_ > 0 ? size_.value_or(0) : 0;
}

}  // namespace sluice::replay
