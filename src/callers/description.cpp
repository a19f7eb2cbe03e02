#include "callers/description.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include <boost/algorithm/string/replace.hpp>
#include <sluice/error.hpp>

#include "guard/work_record.hpp"
#include "rules/field_check.hpp"
#include "text/percent.hpp"

namespace sluice::detail {
namespace {

constexpr bool is_everybodys(FieldKind kind) {
  return kind == FieldKind::global || kind == FieldKind::route || kind == FieldKind::node;
}

KeyField field_named(const std::string& name) { return KeyExpression(name).fields().front(); }

std::vector<KeyExpression> keys_read_by(const Plan& plan) {
  std::vector<KeyExpression> keys = plan.lists.keys();
  if (plan.lists.has_addresses()) keys.emplace_back("ip");
  for (const PlannedLimit& limit : plan.limits) keys.push_back(limit.key);
  for (const PlannedClaim* claim : {&plan.idempotent, &plan.lock}) {
    if (claim->key) keys.push_back(*claim->key);
  }
  return keys;
}

/// Which of `known` a person means.
std::string resolve_name(std::string_view given, const std::vector<std::string>& known) {
  std::string_view name = trim_blanks(given);
  if (name.ends_with(')') && name.find('(') != std::string_view::npos) {
    take_until(name, '(');
    name.remove_suffix(1);
  }
  if (std::ranges::count(known, name) > 0) return std::string(name);
  std::string lower = lower_case(name);
  if (lower == "ip" || lower == "user" || lower == "app") return lower;
  std::vector<std::string> meant;
  for (const std::string& field : known) {
    const std::string_view after_kind = std::string_view(field).substr(field.find('.') + 1);
    if (equals_ignoring_case(field, name) || equals_ignoring_case(after_kind, name))
      meant.push_back(field);
  }
  if (meant.size() == 1) return meant.front();
  if (!meant.empty())
    throw ConfigError(std::string(given), fmt::format("write {}", fmt::join(meant, " or ")));
  throw ConfigError(std::string(given),
                    known.empty() ? "no rule tells callers apart; check the rule file"
                                  : fmt::format("no rule reads this field; those in force read {}",
                                                fmt::join(known, ", ")));
}

/// Also takes the /64 that an IPv6 address is counted by, as people and keys write it.
std::string as_address(std::string text) {
  if (!text.ends_with("/64")) return text;
  text.resize(text.size() - 3);
  if (text.find(':') == std::string::npos) text = boost::replace_all_copy(text, "-", ":") + "::";
  return text;
}

/// A header or a cookie is only ever shown as its digest.
bool is_digest_of(const KeyField& field, std::string_view value) {
  return (field.kind == FieldKind::header || field.kind == FieldKind::cookie) &&
         value.size() == 33 && value.starts_with('#') &&
         std::ranges::all_of(value.substr(1), [](char c) { return hex_value(c) >= 0; });
}

/// In which the program's own fields give the values that were named.
EngineOptions options_for(const CallerFields& fields, const Context& context) {
  EngineOptions options;
  if (context.keys.phone_country() != 0) options.phone_country = context.keys.phone_country();
  for (const auto& [name, value] : fields) {
    if (field_named(name).kind == FieldKind::custom)
      options.fields[name] = [given = value](const Call&) { return given; };
  }
  return options;
}

}  // namespace

std::string bare_name(const KeyField& field) {
  return KeyField{.kind = field.kind, .name = field.name}.text();
}

std::vector<std::string> nameable_fields(const Ruleset& rules) {
  std::set<std::string> names;
  for (const Ruleset::Entry& entry : rules.policies) {
    for (const KeyExpression& key : keys_read_by(*entry.plan)) {
      for (const KeyField& field : key.fields()) {
        if (!is_everybodys(field.kind) && field.kind != FieldKind::request)
          names.insert(bare_name(field));
      }
    }
  }
  return {names.begin(), names.end()};
}

CallerFields as_the_rules_name(const CallerFields& given, const Ruleset& rules) {
  const std::vector<std::string> known = nameable_fields(rules);
  CallerFields fields;
  for (const auto& [spelling, said] : given) {
    const std::string name = resolve_name(spelling, known);
    const KeyField field = field_named(name);
    std::string value(folds_by_default(field.kind) ? said : trim_blanks(said));
    if (field.kind == FieldKind::ip) value = as_address(std::move(value));
    within(name, [&] { return key_text_of(field, value, 0); });
    if (!fields.emplace(name, std::move(value)).second)
      throw ConfigError(name, "is given twice; name one caller at a time");
  }
  return fields;
}

Description::Description(CallerFields fields, const Context& context)
    : fields_(std::move(fields)),
      has_other_nodes_(context.runtime->options.is_shared),
      settings_(options_for(fields_, context)) {
  for (const auto& [name, value] : fields_) add(field_named(name), value);
}

void Description::add(const KeyField& field, const std::string& value) {
  if (is_digest_of(field, value)) digests_.push_back(field);
  const std::string& name = texts_.emplace_back(field.name);
  if (field.kind == FieldKind::ip) call_.ip = value;
  if (field.kind == FieldKind::user) call_.user = value;
  if (field.kind == FieldKind::app) reader_.set_app(value);
  if (field.kind == FieldKind::param) call_.params.push_back({name, value});
  if (field.kind == FieldKind::header) call_.headers.push_back({name, value});
  if (field.kind == FieldKind::cookie)
    call_.headers.push_back({"Cookie", texts_.emplace_back(name + "=" + value)});
  if (field.kind == FieldKind::path) path_.push_back({name, value});
}

Description::Fit Description::fit(const KeyExpression& key) const {
  Fit fit;
  for (auto field = key.fields().begin(); field != key.fields().end(); ++field) {
    // A phone number, or part of another system's key, is not stored as its digest.
    const bool is_plain = field->spelling == Spelling::phone || key.use() > KeyUse::claim;
    const bool is_hidden =
        is_plain && std::ranges::count(digests_, bare_name(*field), bare_name) > 0;
    const auto given = is_hidden ? fields_.end() : fields_.find(bare_name(*field));
    if (given != fields_.end()) fit.used.insert(*given);
    if (given != fields_.end() || is_everybodys(field->kind)) {
      while (field->falls_back) ++field;
    } else {
      fit.needs.push_back(bare_name(*field));
      fit.is_complete &= field->falls_back;
    }
  }
  // Each node has a count of its own for the caller, and only knows its own name.
  if (key.uses(FieldKind::node) && has_other_nodes_ && !fit.used.empty()) {
    fit.needs.emplace_back("node");
    fit.is_complete = false;
  }
  return fit;
}

std::string Description::read(const KeyExpression& key, std::string_view pattern,
                              OnMissing on_missing) {
  KeyBuffer buffer;
  if (reader_.append(key, on_missing, {pattern, path_}, buffer) != KeyStatus::found)
    throw ConfigError("", reader_.rejection().message + "; correct it");
  std::string text = fmt::to_string(buffer);
  for (const KeyField& field : digests_) {
    const std::string& digest = fields_.at(bare_name(field));
    boost::replace_all(text, key_text_of(field, digest, 0), digest);
  }
  return text;
}

std::string Description::identity() {
  KeyBuffer text;
  return append_identity(reader_, text) == KeyStatus::found ? fmt::to_string(text) : "";
}

bool Description::is_in(const ValueList& list) {
  return list.contains_address(reader_) ||
         list.find_value(reader_, {{}, path_}) == KeyStatus::found;
}

std::vector<std::string> Description::needs_of(const ValueList& list) const {
  std::vector<std::string> needs;
  if (list.has_addresses() && !fields_.contains("ip")) needs.emplace_back("ip");
  for (const KeyExpression& key : list.keys()) {
    const KeyField& field = key.fields().front();
    if (!fields_.contains(bare_name(field)) || std::ranges::count(digests_, field) > 0)
      needs.push_back(bare_name(field));
  }
  return needs;
}

}  // namespace sluice::detail

bool sluice::is_nameable(const CallerField& field) {
  const bool is_secret = field.name.starts_with("header.") || field.name.starts_with("cookie.");
  return field.is_literal || (is_secret && field.value.starts_with('#'));
}
