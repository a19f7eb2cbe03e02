#include "signature/settings.hpp"

#include <algorithm>
#include <chrono>
#include <utility>
#include <vector>

#include "rules/field_check.hpp"
#include "rules/names.hpp"
#include "rules/path.hpp"
#include "signature/format.hpp"
#include "text/base64.hpp"
#include "text/header_value.hpp"
#include "text/printable.hpp"

namespace sluice::detail {
namespace {

using namespace std::chrono_literals;

/// Each costs one pass over the body of every request.
constexpr std::size_t max_secrets = 8;
constexpr Duration longest_memory = std::chrono::days(365);

bool remove_prefix(std::string_view& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  if (found) text.remove_prefix(prefix.size());
  return found;
}

void validate_app_name(std::string_view name) {
  if (name.empty() || name.size() > max_app_bytes || trim_blanks(name) != name ||
      printable(name) != name) {
    throw ConfigError("", fmt::format("is not a name that a header can carry; use 1 to {} bytes, "
                                      "without control characters or spaces at the ends",
                                      max_app_bytes));
  }
}

void validate_secrets(const std::vector<std::string>& secrets) {
  if (secrets.empty()) {
    throw ConfigError("", "has no secret; add one, such as secrets: [{ env: PARTNER_SECRET }]");
  }
  if (secrets.size() > max_secrets) {
    throw ConfigError(
        "secrets", fmt::format("has over {}; remove those that are no longer in use", max_secrets));
  }
  for (std::size_t i = 0; i < secrets.size(); ++i) {
    within(item_of("secrets", i), [&] { (void)key_bytes(secrets[i], Scheme::rfc9421); });
  }
}

void validate_headers(const SignatureHeaders& headers) {
  std::vector<std::string_view> taken;
  for (const auto& [field, name] : {std::pair("app", &headers.app),
                                    {"timestamp", &headers.timestamp},
                                    {"nonce", &headers.nonce},
                                    {"sign", &headers.sign}}) {
    if (!is_http_token(*name)) {
      throw ConfigError(field, "is not a header's name; give one such as X-Sign");
    }
    for (const std::string_view other : taken) {
      if (equals_ignoring_case(other, *name)) {
        throw ConfigError(field, "is the name of another of the four headers; give each its own");
      }
    }
    taken.emplace_back(*name);
  }
}

void validate_public_origin(std::string_view origin) {
  std::string_view host = origin;
  if (host.ends_with('/')) host.remove_suffix(1);
  if (!(remove_prefix(host, "https://") || remove_prefix(host, "http://")) ||
      host.find_first_of("/?") != host.npos || !path_of(origin)) {
    throw ConfigError("origin",
                      "is not a scheme and a host; give one such as https://api.example.com");
  }
}

/// A field that the scheme would ignore is more likely a mistake than a comment.
void refuse_unused_fields(const Signature& signature) {
  const Scheme scheme = *signature.scheme;
  const auto refuse_if = [&](bool unused, const char* field) {
    if (!unused) return;
    throw ConfigError(field, fmt::format("has no effect with {}; remove it", name_of(scheme)));
  };
  const bool params = scheme == Scheme::sha256_params;
  refuse_if(signature.max_age && scheme == Scheme::github, "max_age");
  refuse_if(signature.keep && !is_webhook(scheme), "keep");
  refuse_if(!signature.origin.empty() && scheme != Scheme::rfc9421, "origin");
  refuse_if(signature.headers != SignatureHeaders{} && !params, "headers");
  refuse_if(signature.allow_unsigned && !params, "allow_unsigned");
  refuse_if(signature.stored_secrets && !params, "stored_secrets");
}

}  // namespace

void validate(const Apps& apps) {
  for (const auto& named : apps) {
    within("apps." + named.first, [&] {
      validate_app_name(named.first);
      validate_secrets(named.second.secrets);
    });
  }
}

void validate_fields(const Signature& signature) {
  if (!signature.scheme || name_of(*signature.scheme).empty()) {
    throw ConfigError("scheme",
                      "is required; use rfc9421 for a new API, or one of sha256_params, "
                      "standard_webhooks, github and stripe");
  }
  refuse_unused_fields(signature);
  if (signature.max_age) require_between("max_age", *signature.max_age, 1s, longest_memory);
  if (signature.keep) require_between("keep", *signature.keep, 1s, longest_memory);
  if (!signature.app.empty()) within("app", [&] { validate_app_name(signature.app); });
  if (!signature.origin.empty()) validate_public_origin(signature.origin);
  within("headers", [&] { validate_headers(signature.headers); });
}

std::string key_bytes(std::string_view secret, Scheme scheme) {
  if (secret.empty()) throw ConfigError("", "is empty; give the secret");
  const bool marked = remove_prefix(secret, "base64:");
  if (!marked && scheme != Scheme::standard_webhooks) return std::string(secret);
  if (!marked) remove_prefix(secret, "whsec_");

  // The tools that write Base64 wrap its lines.
  std::string text(secret);
  std::erase_if(text, [](char c) { return c == '\n' || c == '\r' || c == ' '; });
  std::string key = decode_base64(text);
  if (!key.empty()) return key;
  throw ConfigError("", marked ? "is not Base64 after \"base64:\"; copy it again, whole"
                               : "is not \"whsec_\" and Base64; copy it whole from the sender");
}

}  // namespace sluice::detail
