#include "cli/setup/texts.hpp"

namespace sluice::cli {

std::string filled_text(std::string_view name, const Blanks& blanks) {
  std::string_view rest = embedded_text(name);
  std::string text;
  for (std::size_t open = 0; (open = rest.find('@')) != std::string_view::npos;) {
    text += rest.substr(0, open);
    rest.remove_prefix(open + 1);
    const auto blank = blanks.find(rest.substr(0, rest.find('@')));
    if (blank == blanks.end()) {
      text += '@';
    } else {
      text += blank->second;
      rest.remove_prefix(blank->first.size() + 1);
    }
  }
  return text += rest;
}

}  // namespace sluice::cli
