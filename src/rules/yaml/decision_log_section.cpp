#include "rules/yaml/sections.hpp"

namespace sluice::detail::yaml {

void read(const Value& value, DecisionLog& out) {
  read_fields(value, {{"file", out.file, read_path}});
}

}  // namespace sluice::detail::yaml
