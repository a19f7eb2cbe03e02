#include "rules/yaml/sections.hpp"

namespace sluice::detail::yaml {

void read(const Value& value, Tls& out) {
  read_fields(value, {
                         {"cert_file", out.cert_file, read_path},
                         {"key_file", out.key_file, read_path},
                     });
}

void read(const Value& value, Admin& out) {
  read_fields(value, {
                         {"listen", out.listen},
                         {"token", out.token, read_secret},
                         {"tls", out.tls},
                     });
}

void read(const Value& value, Gateway& out) {
  read_fields(value, {
                         {"listen", out.listen},
                         {"kind", out.kind},
                         {"forwards_body", out.forwards_body},
                         {"tls", out.tls},
                     });
}

void read(const Value& value, TokenService& out) {
  read_fields(value, {
                         {"listen", out.listen},
                         {"grpc_listen", out.grpc_listen},
                         {"token", out.token, read_secret},
                         {"tls", out.tls},
                     });
}

}  // namespace sluice::detail::yaml
