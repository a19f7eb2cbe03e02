#include "live/saved_rules.hpp"

#include <algorithm>
#include <system_error>
#include <utility>

#include <sluice/error.hpp>

#include "rules/edit/encoding.hpp"
#include "rules/rule_file.hpp"
#include "rules/yaml/source.hpp"

namespace sluice::server {
namespace {

using namespace std::chrono_literals;

constexpr Duration least_rest = 200ms;
/// After this, a file that is still open is reported, and may be loaded on request.
constexpr Duration writer_patience = 10s;

/// UTF-8, with a line feed alone after each line.
std::string plain_lines(std::string_view bytes) {
  std::string text = detail::yaml::with_line_feeds(detail::edit::Encoding(bytes).decode(bytes));
  std::erase(text, '\r');
  return text;
}

bool has_fewer_lines(std::string_view saved, std::string_view in_force) {
  return std::ranges::count(saved, '\n') < std::ranges::count(in_force, '\n');
}

/// A script may write a file in pieces and close it after each, so a shorter one rests longer.
Duration rest_needed(std::string_view saved, std::string_view in_force) {
  if (saved.size() < in_force.size() && in_force.starts_with(saved)) return 3s;
  return has_fewer_lines(saved, in_force) ? 1s : least_rest;
}

bool is_cut_within_a_line(const std::string& saved, const std::string& in_force) {
  if (saved.empty() || saved.ends_with('\n')) return false;
  if (in_force.starts_with(saved))
    return saved.size() < in_force.size() && in_force[saved.size()] != '\n';
  // The save that was cut off may have changed earlier lines.
  const std::string last = '\n' + saved.substr(saved.rfind('\n') + 1);
  return in_force.ends_with('\n') && has_fewer_lines(saved, in_force) &&
         in_force.find(last) != std::string::npos &&
         in_force.find(last + '\n') == std::string::npos;
}

}  // namespace

SavedRules::SavedRules(std::filesystem::path file) : file_(std::move(file)) {}

RuleText SavedRules::read_at_start() {
  std::error_code ignored;
  const bool is_watched = is_regular_file(file_, ignored);
  if (is_watched) watch_.follow({file_});
  std::string bytes = detail::read_rule_bytes(file_);
  if (is_watched) follow_files_of(bytes);
  return {std::move(bytes), file_, {.serving = true}};
}

std::optional<RuleText> SavedRules::read_on_request(Time now) {
  look(now);
  if (watch_.is_being_written() && now - changed_at_ < writer_patience) return std::nullopt;
  due_.reset();
  return parse_unless_changed(read_again(), now);
}

std::optional<RuleText> SavedRules::read_if_saved(Time now) {
  look(now);
  if (!due_ || now < *due_) return std::nullopt;
  if (watch_.is_being_written()) {
    if (now - changed_at_ < writer_patience) return std::nullopt;
    due_.reset();
    is_current_ = false;
    throw ConfigError(file_.string(),
                      "a program has written to it, or to a file that it names, and has not closed "
                      "it; close it, or send SIGHUP to load it as it is");
  }
  due_.reset();
  std::string bytes = read_again();
  if (is_current_ && bytes == accepted_) return std::nullopt;
  const std::string saved = plain_lines(bytes);
  const std::string in_force = plain_lines(accepted_);
  if (const Time rested = changed_at_ + rest_needed(saved, in_force); now < rested) {
    due_ = rested;
    return std::nullopt;
  }
  if (is_cut_within_a_line(saved, in_force)) {
    is_current_ = false;
    throw ConfigError(file_.string(),
                      "is cut off within a line of the file in force, as by a full disk; save all "
                      "of it, or send SIGHUP to load it as it is");
  }
  return parse_unless_changed(std::move(bytes), now);
}

void SavedRules::accept(std::string bytes) {
  accepted_ = std::move(bytes);
  is_current_ = true;
}

void SavedRules::accept_own_write(std::string bytes) { accepted_ = std::move(bytes); }

bool SavedRules::look(Time now) {
  const std::set<std::filesystem::path> changed = watch_.changes();
  if (changed.empty()) return false;
  if (changed.size() > changed.count(file_)) is_current_ = false;
  changed_at_ = now;
  due_ = now + least_rest;
  return true;
}

std::string SavedRules::read_again() {
  const bool was_current = std::exchange(is_current_, false);
  std::error_code ignored;
  if (is_other(file_, ignored)) {
    throw ConfigError(file_.string(), "is a pipe or a device, which is read once; restart Sluice");
  }
  std::string bytes = detail::read_rule_bytes(file_);
  is_current_ = was_current;
  return bytes;
}

void SavedRules::follow_files_of(const std::string& bytes) {
  std::vector<std::filesystem::path> files = files_named_in(bytes, file_);
  files.push_back(file_);
  watch_.follow(files);
}

std::optional<RuleText> SavedRules::parse_unless_changed(std::string bytes, Time now) {
  is_current_ = false;
  follow_files_of(bytes);
  try {
    RuleText text(std::move(bytes), file_, {.serving = true});
    if (!look(now)) return text;
  } catch (const ConfigError&) {
    if (!look(now)) throw;
  }
  return std::nullopt;
}

}  // namespace sluice::server
