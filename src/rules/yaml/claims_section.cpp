#include "rules/yaml/sections.hpp"

namespace sluice::detail::yaml {

void read(const Value& value, Failure& out) {
  read_fields(value, {
                         {"status", out.status},
                         {"header", out.header},
                         {"json", out.json},
                         {"is", out.is},
                         {"not", out.is_not},
                     });
}

void read(const Value& value, Idempotent& out) {
  read_fields(value, {
                         {"key", out.key},
                         {"window", out.window},
                         {"replay", out.replay},
                         {"max_reply", out.max_reply, read_size},
                         {"keep_on_failure", out.keep_on_failure},
                         {"message", out.message},
                         {"on_store_error", out.on_store_error},
                     });
}

void read(const Value& value, Lock& out) {
  read_fields(value, {
                         {"name", out.name},
                         {"key", out.key},
                         {"lease", out.lease},
                         {"wait", out.wait},
                         {"max_hold", out.max_hold},
                         {"naming", out.naming},
                         {"message", out.message},
                     });
}

void read(const Value& value, Concurrency& out) {
  read_fields(value, {
                         {"key", out.key},
                         {"max", out.max},
                         {"wait", out.wait},
                         {"shared", out.shared},
                         {"lease", out.lease},
                         {"adaptive", out.adaptive},
                         {"message", out.message},
                     });
}

}  // namespace sluice::detail::yaml
