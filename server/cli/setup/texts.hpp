#pragma once

#include <map>
#include <string>
#include <string_view>

namespace sluice::cli {

/// A file of this folder, such as "recipes/login.yaml".
[[nodiscard]] std::string_view embedded_text(std::string_view name);

using Blanks = std::map<std::string_view, std::string>;

/// That file, with each `@name@` that `blanks` has replaced. What is put in is not searched again.
[[nodiscard]] std::string filled_text(std::string_view name, const Blanks& blanks);

}  // namespace sluice::cli
