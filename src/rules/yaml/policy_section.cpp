#include "rules/yaml/sections.hpp"

namespace sluice::detail::yaml {

namespace {

/// Entries as text, or under their field, as in { user: [1, 2] }; the list may hold such maps too.
void read_callers(const Value& value, std::vector<std::string>& out) {
  if (value.is_text()) return read(value, out.emplace_back());
  if (value.is_list()) {
    for (std::size_t i = 0; i < value.node().items.size(); ++i) read_callers(Value(value, i), out);
    return;
  }
  for (const TreeNode::Member& member : value.members("a list such as [10.0.0.0/8, user=42]")) {
    std::vector<std::string> values;
    read(Value(value, member), values);
    for (const std::string& text : values) out.push_back(member.name->text + "=" + text);
  }
}

void read_allowed(const Value& value, std::optional<std::vector<std::string>>& out) {
  read_callers(value, out.emplace());
}

void read_overrides(const Value& value, std::map<std::string, std::int64_t>& out) {
  for (const TreeNode::Member& member :
       value.members("a count for each value, as in { vip: 1000 }")) {
    read(Value(value, member), out[member.name->text]);
  }
}

}  // namespace

void read(const Value& value, Ban& out) {
  if (value.is_text()) return read(value, out.duration);
  read_fields(value, {
                         {"duration", out.duration},
                         {"factor", out.factor},
                         {"max", out.max},
                     });
}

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
                         {"cost", out.cost},
                         {"max_wait", out.max_wait},
                         {"warm_up", out.warm_up},
                         {"align", out.align},
                         {"overrides", out.overrides, read_overrides},
                         {"counts", out.counts},
                         {"clear_on_success", out.clear_on_success},
                         {"ban", out.ban},
                         {"dry_run", out.dry_run},
                     });
}

void read(const Value& value, Upstream& out) {
  if (value.is_text()) return read(value, out.url);
  read_fields(value, {
                         {"url", out.url},
                         {"timeout", out.timeout},
                         {"retry", out.retry},
                         {"breaker", out.breaker},
                         {"ca_file", out.ca_file, read_path},
                         {"server_name", out.server_name},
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
                         {"idempotent", out.idempotent},
                         {"lock", out.lock},
                         {"failure", out.failure},
                         {"concurrency", out.concurrency},
                         {"defer", out.defer},
                         {"max_cpu", out.max_cpu},
                         {"deny", out.deny, read_callers},
                         {"allow", out.allow, read_allowed},
                         {"exempt", out.exempt, read_callers},
                         {"on_store_error", out.on_store_error},
                         {"shard_by", out.shard_by},
                         {"signature", out.signature},
                         {"upstream", out.upstream},
                         {"fallback", out.fallback},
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
