#include "rules/yaml/sections.hpp"

namespace sluice::detail::yaml {
namespace {

void read_log_file(const Value& value, std::string& out) {
  out = value.text("the path of a file, or \"-\" in quotes for standard output");
  // Opening this path again fails where standard output is a socket, as under systemd.
  if (out == "/dev/stdout") out = "-";
  if (out != "-") out = value.directory() / out;
}

}  // namespace

void read(const Value& value, DecisionLog& out) {
  if (value.is_text()) return read_log_file(value, out.file);
  read_fields(value, {
                         {"file", out.file, read_log_file},
                         {"secret", out.secret, read_secret},
                         {"only_refused", out.only_refused},
                         {"max_rate", out.max_rate},
                         {"max_size", out.max_size, read_size},
                         {"keep_segments", out.keep_segments},
                     });
}

}  // namespace sluice::detail::yaml
