#include "replay/replay.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <system_error>

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/replay/arguments.hpp"
#include "cli/replay/progress_bar.hpp"
#include "rules/rule_file.hpp"
#include "text/ascii.hpp"

namespace sluice::cli {
namespace {

/// Before the work, and so that `--html` taken for a flag cannot overwrite a log.
void check_page_path(const std::filesystem::path& path) {
  const std::string extension = detail::lower_case(path.extension().string());
  if (extension != ".html" && extension != ".htm") {
    throw UsageError(fmt::format(
        "--html takes the page to write, and {} does not end in .html; give such as report.html",
        path.string()));
  }
  if (access(std::filesystem::absolute(path).parent_path().c_str(), W_OK) != 0) {
    throw UsageError(fmt::format("cannot write {} ({}); choose another directory", path.string(),
                                 std::generic_category().message(errno)));
  }
}

void write_page(const std::string& path, const std::string& page) {
  std::ofstream file(path, std::ios::binary);
  if (!(file << page << std::flush))
    throw std::system_error(errno, std::generic_category(), "cannot write " + path);
}

replay::Report report_for(const ReplayArguments& arguments, const Rules& rules) {
  replay::ReplayOptions options{.logs = arguments.logs,
                                .top = arguments.top,
                                .rehearsal = {.log_names_users = arguments.users_logged}};
  if (options.logs.empty()) {
    if (isatty(STDIN_FILENO) != 0) throw UsageError("no log is named; name some, or pipe one in");
    options.logs = {"-"};
  }
  ProgressBar bar;
  if (isatty(STDERR_FILENO) != 0)
    options.on_progress = [&bar](const replay::Progress& progress) { bar.show(progress); };
  try {
    return replay::replay(rules, options);
  } catch (const replay::LogError& error) {
    throw UsageError(error.what());
  }
}

}  // namespace

int run(const ReplayArguments& arguments) {
  const Rules rules = detail::read_rules_for(detail::Purpose::rehearsal, arguments.rules);
  if (arguments.html) check_page_path(*arguments.html);
  const replay::Report report = report_for(arguments, rules);
  if (arguments.html) write_page(*arguments.html, as_html(report));
  fmt::print("{}", arguments.json ? as_json(report) : as_table(report));
  if (std::fflush(stdout) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot write the report");
  // A program that reads only the totals would miss these.
  for (const replay::FileReport& file : report.files) {
    if (arguments.json && !file.problem.empty())
      fmt::print(stderr, "sluice: {}: {}\n", file.name, file.problem);
  }
  return 0;
}

}  // namespace sluice::cli
