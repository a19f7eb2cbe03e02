#include "rules/yaml/sections.hpp"

namespace sluice::detail::yaml {
namespace {

/// One secret may stand for a list of one.
void read_secrets(const Value& value, std::vector<std::string>& out) {
  if (!value.is_list()) return read_secret(value, out.emplace_back());
  out.resize(value.node().items.size());
  for (std::size_t i = 0; i < out.size(); ++i) read_secret(Value(value, i), out[i]);
}

}  // namespace

void read(const Value& value, Apps& out) {
  for (const TreeNode::Member& member :
       value.members("each app under its name, as in partner: { secrets: [{ env: SECRET }] }")) {
    read_fields(Value(value, member), {{"secrets", out[member.name->text].secrets, read_secrets}});
  }
}

void read(const Value& value, SignatureHeaders& out) {
  read_fields(value, {
                         {"app", out.app},
                         {"timestamp", out.timestamp},
                         {"nonce", out.nonce},
                         {"sign", out.sign},
                     });
}

void read(const Value& value, Signature& out) {
  if (value.is_text()) return read(value, out.scheme);
  read_fields(value, {
                         {"scheme", out.scheme},
                         {"max_age", out.max_age},
                         {"app", out.app},
                         {"message", out.message},
                         {"keep", out.keep},
                         {"origin", out.origin},
                         {"headers", out.headers},
                         {"allow_unsigned", out.allow_unsigned},
                         {"stored_secrets", out.stored_secrets},
                     });
}

}  // namespace sluice::detail::yaml
