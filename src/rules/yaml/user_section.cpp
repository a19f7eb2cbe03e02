#include "rules/yaml/sections.hpp"

namespace sluice::detail::yaml {

void read(const Value& value, JwtSource& out) {
  read_fields(value, {
                         {"secret", out.secret, read_secret},
                         {"public_key", out.public_key, read_secret},
                         {"claim", out.claim},
                         {"header", out.header},
                         {"cookie", out.cookie},
                         {"issuer", out.issuer},
                         {"audience", out.audience},
                     });
}

void read(const Value& value, LookupSource& out) {
  read_fields(value, {
                         {"url", out.url},
                         {"json", out.json},
                         {"cache", out.cache},
                         {"header", out.header},
                         {"cookie", out.cookie},
                         {"timeout", out.timeout},
                     });
}

void read(const Value& value, UserSource& out) {
  read_fields(value, {
                         {"jwt", out.jwt},
                         {"lookup", out.lookup},
                         {"header", out.header},
                     });
  if (value.node().members.empty())
    value.fail("names no source; give one of jwt, lookup or header");
}

}  // namespace sluice::detail::yaml
