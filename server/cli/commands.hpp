#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

// Each command takes its parsed arguments and returns the exit status. It throws `ConfigError` for
// a bad rule file, and `UsageError` for a bad argument.
namespace sluice::cli {

inline constexpr int exit_failure = 1;
inline constexpr int exit_bad_input = 2;

/// Parses the arguments, and runs the command that they name.
int run_command_line(int argc, char** argv);

class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct ServeArguments {
  std::string rules{};
  unsigned threads = 0;
};
int run(const ServeArguments& arguments);

struct CheckArguments {
  std::string rules{};
};
int run(const CheckArguments& arguments);

struct DeferredArguments {
  std::string rules{};
  std::optional<std::string> retry{};
  std::optional<std::string> drop{};
};
int run(const DeferredArguments& arguments);

struct DoctorArguments {
  std::string rules{};
};
int run(const DoctorArguments& arguments);

struct LockArguments {
  std::string rules{};
  std::string name{};
  std::vector<std::string> values{};
  std::string wait = "0s";
  std::string lease = "30s";
  std::string max_hold = "1d";
  std::optional<std::string> at_least{};
  std::optional<std::string> naming{};
  std::vector<std::string> command{};
};
int run(const LockArguments& arguments);

/// The options mean what curl's do.
struct RequestArguments {
  std::string target{};
  std::string method{};
  std::vector<std::string> headers{};
  std::vector<std::string> data{};
  std::vector<std::string> binary_data{};
};

struct ExplainArguments {
  std::string rules{};
  RequestArguments request{};
  std::string peer = "127.0.0.1";
};
int run(const ExplainArguments& arguments);

struct SignArguments {
  std::string rules{};
  RequestArguments request{};
  std::string app{};
  std::string nonce{};
  bool curl = false;
};
int run(const SignArguments& arguments);

}  // namespace sluice::cli
