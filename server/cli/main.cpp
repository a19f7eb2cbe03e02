#include <cstdio>
#include <exception>

#include <sluice/error.hpp>

#include "cli/commands.hpp"
#include "text/printable.hpp"

namespace {

int report(const char* prefix, const std::exception& error, int status) {
  std::fprintf(stderr, "%s%s\n", prefix, sluice::detail::printable(error.what()).c_str());
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  using namespace sluice::cli;
  try {
    return run_command_line(argc, argv);
  } catch (const sluice::ConfigError& error) {
    return report("", error, exit_bad_input);
  } catch (const UsageError& error) {
    return report("sluice: ", error, exit_bad_input);
  } catch (const std::exception& error) {
    return report("sluice: ", error, exit_failure);
  }
}
