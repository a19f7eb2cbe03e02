#include "live/serve.hpp"

#include <sluice/rules.hpp>

#include "cli/commands.hpp"

namespace sluice::cli {

int run(const ServeArguments& arguments) {
  return server::serve(read_rules(arguments.rules, {.serving = true}),
                       {.threads = arguments.threads});
}

}  // namespace sluice::cli
