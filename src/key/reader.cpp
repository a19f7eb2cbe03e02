#include "key/reader.hpp"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include <sluice/error.hpp>

#include "key/caller.hpp"
#include "key/headers.hpp"
#include "key/param.hpp"
#include "key/random_id.hpp"
#include "text/percent.hpp"

namespace sluice::detail {
namespace {

using namespace std::string_view_literals;
using State = FieldReading::State;

[[gnu::always_inline]] inline ValueStyle style_of(const KeyField& field, KeyUse use,
                                                  int phone_country) {
  if (field.spelling == Spelling::phone)
    return {ValueForm::phone, false, static_cast<std::int16_t>(phone_country)};
  if (use == KeyUse::lock4j || use == KeyUse::redisson) return {.is_raw = true};
  if (field.kind == FieldKind::header || field.kind == FieldKind::cookie)
    return {ValueForm::secret};
  const bool folds =
      use == KeyUse::limit && field.spelling == Spelling::usual && folds_by_default(field.kind);
  return {folds ? ValueForm::folded : ValueForm::exact};
}

FieldReading append_node(KeyBuffer& out) {
  static const std::string id = random_id();
  // A forked worker inherits the id.
  fmt::format_to(fmt::appender(out), "{}-{}", id, getpid());
  return FieldReading::found("this process");
}

FieldReading append_request(KeyBuffer& out, const Call& call) {
  Sha256 hash;
  if (call.params.size() == 0 && call.http != nullptr) {
    hash.add_item(call.http->method).add_item(call.http->target).add_item(call.http->body);
  } else {
    // By name, and within one name in the order given.
    std::vector<std::pair<std::string_view, const Field*>> arguments;
    for (const Field& argument : call.params) arguments.emplace_back(argument.name, &argument);
    std::ranges::sort(arguments);
    for (const auto& [name, argument] : arguments) hash.add_item(name).add_item(argument->value);
  }
  append_digest(out, hash.finish());
  return FieldReading::found("the whole request");
}

FieldReading append_header(KeyBuffer& out, const Call& call, std::string_view name,
                           ValueStyle style) {
  const SoleValue header = find_header_loosely(headers_of(call), name);
  if (header.disagrees) return FieldReading::refused("the request", "gives two different values");
  // As a structured field, such as Idempotency-Key, the same value comes in quotes.
  return append_value(out, unquoted(header.text), style, "the header");
}

FieldReading append_cookie(KeyBuffer& out, const Call& call, std::string_view name,
                           ValueStyle style) {
  const SoleValue cookie = find_cookie(headers_of(call), name);
  if (cookie.disagrees) return FieldReading::refused("the request", "gives two different values");
  KeyBuffer value;
  append_percent_decoded(value, unquoted(cookie.text), Plus::literal);
  return append_value(out, text_of(value), style, "the cookie");
}

std::string describe(const KeyField& field, const FieldReading& reading, std::string_view text) {
  if (reading.is_found()) {
    return fmt::format("{} is {}{}, from {}", field.text(),
                       text.starts_with('#') ? "the digest " : "", text, reading.source);
  }
  if (reading.state == State::needs_lookup) return field.text() + " needs the lookup";
  const std::string_view verdict = reading.is_refused() ? "cannot be read" : "is missing";
  if (reading.problem.empty()) return fmt::format("{} {}", field.text(), verdict);
  return fmt::format("{} {}: {} {}", field.text(), verdict, reading.source, reading.problem);
}

}  // namespace

[[gnu::flatten]] bool KeyReader::append_at_hand(const KeyField& field, KeyBuffer& out) {
  if (field.kind == FieldKind::ip) return append_ip(out).is_found();
  std::string_view value;
  if (field.kind == FieldKind::user) value = call_.user;
  if (field.kind == FieldKind::param) value = sole_argument(call_.params, field.name);
  return append_usual_value(out, value, folds_by_default(field.kind));
}

KeyStatus KeyReader::append_fields(const KeyExpression& key, OnMissing on_missing,
                                   const MatchedPattern& pattern, KeyBuffer& out,
                                   std::vector<std::string>* notes) {
  const std::size_t start = out.size();
  const std::span<const KeyField> fields = key.fields();
  bool stands_in = false;
  for (auto field = fields.begin(); field != fields.end(); ++field) {
    if (stands_in) {
      // So that a user named like an address is not that address.
      out.append(kind_name(field->kind));
      out.push_back('=');
    } else if (field != fields.begin()) {
      out.push_back(separator_of(key.use()));
    }
    const std::size_t value_start = out.size();
    const FieldReading reading = append_field(*field, key.use(), pattern, out);
    if (notes != nullptr) notes->push_back(describe(*field, reading, text_of(out, value_start)));

    stands_in = reading.state == State::missing && field->falls_back;
    if (reading.is_found()) {
      if (caller_ != nullptr) collect(*field, key.use(), text_of(out, value_start));
      while (field->falls_back) ++field;
    } else if (!stands_in) {
      KeyStatus status = KeyStatus::needs_lookup;
      if (reading.is_refused()) status = refuse(*field, reading);
      if (reading.state == State::missing) status = append_missing(*field, on_missing, out);
      if (status != KeyStatus::found) {
        out.resize(start);
        return status;
      }
    }
  }
  return KeyStatus::found;
}

FieldReading KeyReader::append_field(const KeyField& field, KeyUse use,
                                     const MatchedPattern& pattern, KeyBuffer& out) {
  const ValueStyle style = style_of(field, use, settings_.phone_country());
  switch (field.kind) {
    case FieldKind::global:
      out.append("global"sv);
      return FieldReading::found("the policy");
    case FieldKind::route:
      if (!pattern.text.empty()) return append_value(out, pattern.text, style, "the pattern");
      out.append("<call>"sv);
      return FieldReading::found("a call without a pattern");
    case FieldKind::node:
      return append_node(out);
    case FieldKind::ip:
      return append_ip(out);
    case FieldKind::user:
      return append_user(style, out);
    case FieldKind::app:
      return append_value(out, app_, style, "the signature");
    case FieldKind::param:
      return append_param(out, call_, field.name, style);
    case FieldKind::request:
      return append_request(out, call_);
    case FieldKind::header:
      return append_header(out, call_, field.name, style);
    case FieldKind::cookie:
      return append_cookie(out, call_, field.name, style);
    case FieldKind::path: {
      const auto found = std::ranges::find(pattern.values, field.name, &PathValue::name);
      if (found == pattern.values.end()) return {};
      return append_value(out, found->value, style, "the path");
    }
    case FieldKind::custom:
      break;
  }
  const FieldReader* reader = settings_.field(field.name);
  if (reader == nullptr) return {};
  return append_value(out, (*reader)(call_).value_or(""), style, "the program");
}

const ClientAddress& KeyReader::client() {
  if (client_) return *client_;
  settings_.proxies().find_client(call_, client_.emplace());
  if (client_->origin == ClientAddress::Origin::trusted_peer) settings_.note_unnamed_client();
  return *client_;
}

FieldReading KeyReader::append_ip(KeyBuffer& out) {
  const ClientAddress& caller = client();
  if (caller.origin == ClientAddress::Origin::none) return {};
  if (caller.address) {
    caller.address->append_key(out);
  } else {
    out.append("<invalid>"sv);
  }
  return FieldReading::found("the client's address");
}

FieldReading KeyReader::append_user(ValueStyle style, KeyBuffer& out) {
  if (!call_.user.empty()) return append_value(out, call_.user, style, "the call");
  if (!user_reading_) user_reading_ = settings_.read_user(call_, user_);
  if (!user_reading_->is_found()) return *user_reading_;
  return user_ ? append_value(out, *user_, style, user_reading_->source) : FieldReading{};
}

KeyStatus KeyReader::append_missing(const KeyField& field, OnMissing on_missing, KeyBuffer& out) {
  missed_ = true;
  if (on_missing == OnMissing::skip) return KeyStatus::skipped;
  if (on_missing == OnMissing::reject) return refuse(field, {});
  out.append("<empty>"sv);
  if (on_missing == OnMissing::per_address && client().origin != ClientAddress::Origin::none) {
    out.push_back('@');
    append_ip(out);
  }
  return KeyStatus::found;
}

[[gnu::noinline]] void KeyReader::collect(const KeyField& field, KeyUse use,
                                          std::string_view text) {
  KeyBuffer escaped;
  if (style_of(field, use, 0).is_raw) {
    append_segment(escaped, text);
    text = text_of(escaped);
  }
  add_field(*caller_, caller_field(field, text));
}

KeyStatus KeyReader::refuse(const KeyField& field, const FieldReading& reading) {
  const KeyField bare{.kind = field.kind, .name = field.name};
  rejection_ = Rejection{.reason = reading.reason, .message = describe(bare, reading, {})};
  return KeyStatus::refused;
}

Session KeyReader::session() {
  KeyBuffer headers;
  KeyBuffer address;
  if (!settings_.lookup()->append_session(headers, headers_of(call_)).is_found()) return {};
  append_ip(address);
  return {fmt::to_string(headers), fmt::to_string(address)};
}

void KeyReader::set_user(std::optional<std::string> user) {
  user_ = std::move(user);
  user_reading_ = FieldReading::found("the lookup");
}

KeyReader::Client KeyReader::explain_client() {
  const ClientAddress& caller = client();
  Client result{.reason = settings_.proxies().reason(caller)};
  if (caller.address) {
    result.address = caller.address->text();
    if (!caller.address->is_v4()) result.reason += "; IPv6 is counted by /64";
  } else {
    result.address = caller.origin == ClientAddress::Origin::none ? "<empty>" : "<invalid>";
  }
  return result;
}

std::string key_text_of(const KeyField& field, std::string_view value, int phone_country) {
  KeyBuffer text;
  if (field.kind == FieldKind::ip) {
    const std::optional<Address> address = Address::parse(value);
    if (!address) throw ConfigError("", "a value is no address; write one such as 203.0.113.5");
    address->append_key(text);
  } else if (field.kind == FieldKind::global || field.kind == FieldKind::node ||
             field.kind == FieldKind::request || field.kind == FieldKind::route) {
    throw ConfigError(
        "",
        fmt::format("{} has no value that could be named; use a field such as user", field.text()));
  } else if (!append_value(text, value, style_of(field, KeyUse::limit, phone_country), "")
                  .is_found()) {
    throw ConfigError(
        "", fmt::format("a value is blank, or is none that {} can have; correct it", field.text()));
  }
  return fmt::to_string(text);
}

}  // namespace sluice::detail
