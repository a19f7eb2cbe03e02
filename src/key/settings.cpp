#include "key/settings.hpp"

#include <sluice/error.hpp>

#include "key/expression.hpp"
#include "key/headers.hpp"
#include "key/phone.hpp"

namespace sluice::detail {
namespace {

void check_name(const char* where, const std::string& name) {
  if (!is_http_token(name)) {
    throw ConfigError(where, fmt::format("\"{}\" is not the name of a header or cookie", name));
  }
}

void check_name_if_set(const char* where, const std::string& name) {
  if (!name.empty()) check_name(where, name);
}

void check_user(const UserSource& user) {
  if (user.jwt.has_value() + user.lookup.has_value() + !user.header.empty() + !!user.callback > 1) {
    throw ConfigError("user", "has several sources; keep one of jwt, lookup, header and callback");
  }
  check_name_if_set("user.header", user.header);
  if (user.jwt) {
    if (user.jwt->cookie.empty()) check_name("user.jwt.header", user.jwt->header);
    check_name_if_set("user.jwt.cookie", user.jwt->cookie);
  }
  if (user.lookup) {
    check_name_if_set("user.lookup.header", user.lookup->header);
    check_name_if_set("user.lookup.cookie", user.lookup->cookie);
  }
}

bool names_custom_field(const std::string& name) {
  try {
    const KeyExpression key(name);
    return key.fields().front() == KeyField{.kind = FieldKind::custom, .name = name};
  } catch (const ConfigError&) {
    return false;
  }
}

void check_fields(const std::map<std::string, FieldReader>& fields) {
  for (const auto& [name, reader] : fields) {
    if (!names_custom_field(name)) {
      throw ConfigError("fields." + name,
                        "choose a name of letters, digits, _ and - that no built-in field has");
    }
    if (!reader) throw ConfigError("fields." + name, "has no function");
  }
}

}  // namespace

KeySettings::KeySettings(const EngineOptions& options)
    : proxies_(options.trusted_proxies, options.client_ip_header),
      client_ip_header_(options.client_ip_header),
      log_(options.log),
      phone_country_(options.phone_country.value_or(0)),
      fields_(options.fields),
      clock_(options.clock),
      user_(options.user) {
  if (options.phone_country && !is_calling_code(phone_country_)) {
    throw ConfigError(
        "phone_country",
        fmt::format("{} is not a calling code; write one such as 1, 44 or 86", phone_country_));
  }
  check_fields(fields_);
  check_user(user_);
  if (user_.jwt) jwt_ = std::make_unique<JwtVerifier>(*user_.jwt);
  if (user_.lookup) lookup_ = std::make_unique<SessionLookup>(*user_.lookup, clock_, options.log);
}

[[gnu::noinline]] void KeySettings::note_unnamed_client() const {
  if (!log_ || noted_unnamed_client_.load(std::memory_order_relaxed) ||
      noted_unnamed_client_.exchange(true))
    return;
  log_(LogLevel::info,
       fmt::format(
           "a request from a trusted proxy named no client in {}, and counts as the proxy's own; "
           "make sure that the proxy sets that header",
           client_ip_header_));
}

bool KeySettings::trusts(std::string_view peer) const {
  const std::optional<Address> address = Address::parse(peer);
  return address && proxies_.trusts(*address);
}

const FieldReader* KeySettings::field(const std::string& name) const {
  const auto found = fields_.find(name);
  return found == fields_.end() ? nullptr : &found->second;
}

FieldReading KeySettings::read_user(const Call& call, std::optional<std::string>& user) const {
  if (jwt_) return read_token(call, user);
  if (!user_.header.empty()) return read_user_header(call, user);
  if (user_.callback) {
    user = user_.callback(call);
    return FieldReading::found("the callback");
  }
  if (!lookup_) return {};
  KeyBuffer session;
  const FieldReading reading = lookup_->append_session(session, headers_of(call));
  if (!reading.is_found() || lookup_->recall(text_of(session), user)) return reading;
  return {.state = FieldReading::State::needs_lookup};
}

FieldReading KeySettings::read_token(const Call& call, std::optional<std::string>& user) const {
  const JwtSource& source = *user_.jwt;
  const SoleValue carried = source.cookie.empty() ? find_header(headers_of(call), source.header)
                                                  : find_cookie(headers_of(call), source.cookie);
  if (carried.disagrees) return FieldReading::refused("the request", "gives two different tokens");
  if (carried.text.empty()) return {};
  std::string_view token = unquoted(carried.text);
  constexpr std::string_view scheme = "Bearer";
  if (starts_with_ignoring_case(token, scheme)) token = trim_blanks(token.substr(scheme.size()));
  user = jwt_->user_of(
      token, clock_ ? clock_->wall() : std::chrono::system_clock::now().time_since_epoch());
  if (!user) return {.source = "the token", .problem = "is invalid, out of date or names nobody"};
  return FieldReading::found("the token");
}

FieldReading KeySettings::read_user_header(const Call& call,
                                           std::optional<std::string>& user) const {
  const SoleValue named = find_header(headers_of(call), user_.header);
  if (named.text.empty()) return {};
  if (!trusts(call.http != nullptr ? call.http->peer : call.ip)) {
    return {.source = "the header", .problem = "is not from a trusted proxy"};
  }
  if (named.disagrees) return FieldReading::refused("the request", "names two different users");
  user = named.text;
  return FieldReading::found("a trusted proxy's header");
}

}  // namespace sluice::detail
