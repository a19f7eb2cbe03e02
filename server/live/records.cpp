#include "live/records.hpp"

#include <zlib.h>

#include <charconv>
#include <cstdint>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "text/ascii.hpp"
#include "text/printable.hpp"
#include "text/sha256.hpp"

namespace sluice::server {
namespace {

using detail::printable;
using std::chrono::milliseconds;

/// Lines of "NAME VALUE", a blank line, and a body. A reader passes over names that it lacks.
struct Record {
  explicit Record(std::string_view text) {
    for (std::string_view line; !(line = detail::take_until(text, '\n')).empty();) {
      const std::string_view name = detail::take_until(line, ' ');
      fields.emplace(name, line);
    }
    body = text;
  }

  [[nodiscard]] std::string text(std::string_view name) const {
    const auto found = fields.find(name);
    return found == fields.end() ? std::string() : printable(found->second);
  }

  /// Zero if it is none.
  [[nodiscard]] std::int64_t number(std::string_view name) const {
    const std::string digits = text(name);
    std::int64_t count = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), count);
    return count;
  }

  [[nodiscard]] Date date(std::string_view name) const {
    const auto most = std::chrono::duration_cast<milliseconds>(Date::duration::max());
    return Date(std::clamp(milliseconds(number(name)), milliseconds(), most));
  }

  std::map<std::string_view, std::string_view> fields;
  std::string_view body;
};

std::int64_t count_of(Date date) { return date.time_since_epoch() / milliseconds(1); }

std::string short_note(std::string_view note) {
  std::string line = printable(note.substr(0, LiveRules::max_note_bytes + 1));
  if (line.size() <= LiveRules::max_note_bytes) return line;
  std::size_t size = LiveRules::max_note_bytes;
  while (size > 0 && (static_cast<unsigned char>(line[size]) & 0xC0U) == 0x80) --size;
  return line.substr(0, size);
}

/// Empty if it is over a bound.
std::string deflated(std::string_view report) {
  if (report.size() > LiveRules::max_report_bytes) return {};
  uLongf size =
      std::min<uLongf>(compressBound(report.size()), LiveRules::max_deflated_report_bytes);
  std::string bytes(size, '\0');
  const int result =
      compress2(reinterpret_cast<Bytef*>(bytes.data()), &size,
                reinterpret_cast<const Bytef*>(report.data()), report.size(), Z_BEST_SPEED);
  bytes.resize(result == Z_OK ? size : 0);
  return bytes;
}

/// Empty if it is damaged or over a bound.
std::string inflated(std::string_view bytes, uLongf size) {
  if (bytes.empty() || size > LiveRules::max_report_bytes) return {};
  std::string report(size, '\0');
  const int result = uncompress(reinterpret_cast<Bytef*>(report.data()), &size,
                                reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  report.resize(result == Z_OK ? size : 0);
  return report;
}

}  // namespace

std::string version_of(std::string_view policies) {
  const detail::Digest digest = detail::Sha256().add(policies).finish();
  return fmt::format("{:02x}", fmt::join(digest.begin(), digest.begin() + 6, ""));
}

Revision new_revision(std::string policies, Revision::Source source, std::string_view note) {
  std::string version = version_of(policies);
  return {std::move(version), std::move(policies), source,
          std::chrono::floor<milliseconds>(std::chrono::system_clock::now()), short_note(note)};
}

std::string record_of(const Revision& revision) {
  return fmt::format("version {}\nsource {}\ntime {}\nnote {}\n\n{}", revision.version,
                     revision.source == Revision::Source::edit ? "edit" : "file",
                     count_of(revision.time), revision.note, revision.policies);
}

std::string record_of(const Node& node) {
  return fmt::format(
      "id {}\nhost {}\nstarted {}\nseen {}\nsluice {}\nrules {}\nerror {}\nsize {}\n\n{}", node.id,
      printable(node.host), count_of(node.started), count_of(node.seen), node.sluice_version,
      node.rules_version, printable(node.error), node.report.size(), deflated(node.report));
}

std::optional<Revision> read_revision(std::string_view record) {
  const Record read(record);
  if (read.text("version") != version_of(read.body)) return std::nullopt;
  return Revision{read.text("version"), std::string(read.body),
                  read.text("source") == "edit" ? Revision::Source::edit : Revision::Source::file,
                  read.date("time"), short_note(read.text("note"))};
}

std::optional<Node> read_node(std::string_view record) {
  const Record read(record);
  if (read.text("id").empty()) return std::nullopt;
  return Node{read.text("id"),      read.text("host"),
              read.date("started"), read.date("seen"),
              read.text("sluice"),  read.text("rules"),
              read.text("error"),   inflated(read.body, read.number("size"))};
}

}  // namespace sluice::server
