#include "rules/yaml/sections.hpp"

namespace sluice::detail::yaml {

void read(const Value& value, Limit& out) {
  read_fields(value, {
                         {"key", out.key},
                         {"count", out.count},
                         {"per", out.per},
                         {"algorithm", out.algorithm},
                         {"burst", out.burst},
                         {"cells", out.cells},
                         {"name", out.name},
                         {"message", out.message},
                         {"on_missing", out.on_missing},
                         {"sync", out.sync},
                     });
}

void read(const Value& value, Upstream& out) {
  if (value.is_text()) return read(value, out.url);
  read_fields(value, {
                         {"url", out.url},
                         {"timeout", out.timeout},
                         {"retry", out.retry},
                         {"breaker", out.breaker},
                     });
}

void read(const Value& value, std::map<Reason, std::string>& out) {
  for (const TreeNode::Member& member :
       value.members("a code for each kind, as in { limited: 42900 }")) {
    const std::size_t kind = choose_field(value, member, enumerator_names<Reason>());
    read(Value(value, member), out[names_of(Reason())[kind].value]);
  }
}

void read(const Value& value, Refusal& out) {
  read_fields(value, {
                         {"status", out.status},
                         {"body", out.body},
                         {"codes", out.codes},
                     });
}

void read(const Value& value, Policy& out) {
  read_fields(value, {
                         {"match", out.match},
                         {"limits", out.limits},
                         {"on_store_error", out.on_store_error},
                         {"shard_by", out.shard_by},
                         {"signature", out.signature},
                         {"upstream", out.upstream},
                         {"refusal", out.refusal},
                     });
}

void read(const Value& value, std::map<std::string, Policy>& out) {
  for (const TreeNode::Member& member :
       value.members("each policy under its name, indented and without '- '")) {
    read(Value(value, member), out[member.name->text]);
  }
}

}  // namespace sluice::detail::yaml
