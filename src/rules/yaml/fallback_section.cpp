#include "rules/yaml/sections.hpp"

namespace sluice::detail::yaml {
namespace {

void read_headers(const Value& value, std::map<std::string, std::string>& out) {
  for (const TreeNode::Member& member :
       value.members("a value for each name, as in { Content-Type: text/html }")) {
    read(Value(value, member), out[member.name->text]);
  }
}

void read_body(const Value& value, std::string& out) {
  if (!value.is_text()) value.fail_wanting(R"(text; put JSON in quotes, as in '{"items":[]}')");
  out = value.node().text;
}

void read_triggers(const Value& value, std::vector<Trigger>& out) {
  out.clear();
  value.is_text() ? read(value, out.emplace_back()) : read(value, out);
}

}  // namespace

void read(const Value& value, FixedReply& out) {
  read_fields(value, {
                         {"status", out.status},
                         {"body", out.body, read_body},
                         {"headers", out.headers, read_headers},
                     });
}

void read(const Value& value, Fallback& out) {
  read_fields(value, {
                         {"reply", out.reply},
                         {"last_good", out.last_good},
                         {"when", out.when, read_triggers},
                         {"methods", out.methods},
                     });
}

}  // namespace sluice::detail::yaml
