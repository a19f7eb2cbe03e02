// usage: fuzz TARGET CORPUS_DIRECTORY [libFuzzer's options]. Without arguments, lists the targets.
#include <cstdint>
#include <filesystem>
#include <fstream>

#include "fuzz/target.hpp"

namespace {

using sluice::fuzz::Target;

Target chosen;

void plant_seeds(const Target& target, const std::filesystem::path& corpus) {
  if (std::filesystem::is_regular_file(corpus)) return;
  std::filesystem::create_directories(corpus);
  for (std::size_t i = 0; i < target.seeds.size(); ++i)
    std::ofstream(corpus / ("seed-" + std::to_string(i))) << target.seeds[i];
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names.

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  using namespace sluice::fuzz;
  char** const words = *argv;
  for (const auto& group : {http_targets, request_targets, service_targets, file_targets,
                            log_targets, state_targets, admin_targets}) {
    for (const Target& target : group()) {
      if (*argc < 3) std::puts(target.name.c_str());
      if (*argc < 3 || target.name != words[1]) continue;
      chosen = target;
      plant_seeds(target, words[2]);
      words[1] = words[0];
      --*argc;
      ++*argv;
      return 0;
    }
  }
  std::fflush(stdout);
  std::_Exit(*argc < 3 ? 0 : 2);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen.run({reinterpret_cast<const char*>(data), size});
  return 0;
}

// NOLINTEND(readability-identifier-naming)
