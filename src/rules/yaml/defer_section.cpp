#include "rules/yaml/sections.hpp"

namespace sluice::detail::yaml {

void read(const Value& value, Defer& out) {
  read_fields(value, {
                         {"secret", out.secret, read_secret},
                         {"other_secret", out.other_secret, read_secret},
                         {"max_backlog", out.max_backlog},
                         {"max_bytes", out.max_bytes, read_size},
                         {"max_age", out.max_age},
                         {"lease", out.lease},
                         {"repeat_safe", out.repeat_safe},
                     });
}

}  // namespace sluice::detail::yaml
