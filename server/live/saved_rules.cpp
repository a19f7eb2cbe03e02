#include "live/saved_rules.hpp"

#include <algorithm>
#include <system_error>
#include <utility>

#include <fmt/format.h>
#include <sluice/error.hpp>

#include "text/file.hpp"

namespace sluice::server {
namespace {

using namespace std::chrono_literals;

/// One more than a rule file may have.
constexpr std::size_t most_rule_bytes = (std::size_t{4} << 20) + 1;
constexpr Duration least_rest = 200ms;
/// After this, a file that is still open is reported, and may be loaded on request.
constexpr Duration writer_patience = 10s;

/// A script may write a file in pieces and close it after each, so a shorter one rests longer.
Duration rest_needed(std::string_view saved, std::string_view in_force) {
  if (saved.size() < in_force.size() && in_force.starts_with(saved)) return 3s;
  return std::ranges::count(saved, '\n') < std::ranges::count(in_force, '\n') ? 1s : least_rest;
}

bool is_cut_within_a_line(std::string_view saved, std::string_view in_force) {
  if (saved.empty() || saved.size() >= in_force.size() || !in_force.starts_with(saved))
    return false;
  // The NULs are those of UTF-16 and UTF-32.
  const auto ends_line = [&](std::size_t at) {
    return at == std::string_view::npos || in_force[at] == '\n' || in_force[at] == '\r';
  };
  return !ends_line(saved.find_last_not_of('\0')) &&
         !ends_line(in_force.find_first_not_of('\0', saved.size()));
}

}  // namespace

SavedRules::SavedRules(std::filesystem::path file) : file_(std::move(file)) {}

RuleText SavedRules::read_at_start() {
  std::error_code ignored;
  const bool is_watched = is_regular_file(file_, ignored);
  if (is_watched) watch_.follow({file_});
  std::string bytes = read_bytes();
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
  if (const Time rested = changed_at_ + rest_needed(bytes, accepted_); now < rested) {
    due_ = rested;
    return std::nullopt;
  }
  if (is_cut_within_a_line(bytes, accepted_)) {
    is_current_ = false;
    throw ConfigError(file_.string(),
                      "is the file in force cut off within a line, as by a full disk; save all of "
                      "it, or send SIGHUP to load it as it is");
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

std::string SavedRules::read_bytes() const {
  try {
    return detail::read_file(file_, most_rule_bytes);
  } catch (const std::system_error& error) {
    throw ConfigError(file_.string(),
                      fmt::format("cannot read the rule file ({}); check its path and permissions",
                                  error.code().message()));
  }
}

std::string SavedRules::read_again() {
  const bool was_current = std::exchange(is_current_, false);
  std::error_code ignored;
  if (is_other(file_, ignored)) {
    throw ConfigError(file_.string(), "is a pipe or a device, which is read once; restart Sluice");
  }
  std::string bytes = read_bytes();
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
