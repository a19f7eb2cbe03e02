#include "rules/yaml/sections.hpp"

namespace sluice::detail::yaml {

void read(const Value& value, StoreOptions& out) {
  if (value.is_text()) {
    if (value.node().text != "memory")
      value.fail("unknown store; write memory, or { redis: \"redis://127.0.0.1:6379\" }");
    return;
  }
  read_fields(value, {
                         {"redis", out.redis, read_secret},
                         {"prefix", out.prefix},
                         {"timeout", out.timeout},
                         {"sentinel", out.sentinel},
                         {"password", out.password, read_secret},
                         {"sentinel_user", out.sentinel_user},
                         {"sentinel_password", out.sentinel_password, read_secret},
                         {"ca_file", out.ca_file, read_path},
                         {"cert_file", out.cert_file, read_path},
                         {"key_file", out.key_file, read_path},
                         {"max_keys", out.max_keys},
                     });
}

}  // namespace sluice::detail::yaml
