#include "live/serve.hpp"

#include "cli/commands.hpp"

namespace sluice::cli {

int run(const ServeArguments& arguments) {
  return server::serve(arguments.rules, {.threads = arguments.threads});
}

}  // namespace sluice::cli
