#include "guard/work_record.hpp"

#include <algorithm>
#include <array>

#include "key/headers.hpp"
#include "key/key_text.hpp"
#include "text/sha256.hpp"

namespace sluice::detail {
namespace {

constexpr std::size_t digest_size = 16;
constexpr std::size_t record_size = 1 + 2 * digest_size;

constexpr auto credential_headers = std::to_array<std::string_view>(
    {"Authorization", "Cookie", "X-Api-Key", "Api-Key", "Apikey", "X-Auth-Token", "X-Access-Token",
     "Access-Token", "X-Token", "Token", "Satoken", "X-Session-Id"});

void append_short_digest(std::string& out, std::string_view text) {
  const Digest digest = Sha256().add(text).finish();
  out.append(digest.begin(), digest.begin() + digest_size);
}

/// False if there are none.
bool append_credentials(const Call& call, KeyBuffer& out) {
  std::optional<Sha256> hash;
  for (const std::string_view name : credential_headers) {
    for (const Field& header : headers_of(call)) {
      if (!equals_ignoring_case(header.name, name) || header.value.empty()) continue;
      (hash ? *hash : hash.emplace()).add_item(name).add_item(header.value);
    }
  }
  if (!hash) return false;
  out.append(std::string_view("credentials="));
  append_digest(out, hash->finish());
  out.push_back(':');
  return true;
}

}  // namespace

KeyStatus append_identity(KeyReader& reader, KeyBuffer& out) {
  static const std::array keys{KeyExpression("app"), KeyExpression("user")};
  for (const KeyExpression& key : keys) {
    KeyBuffer value;
    const KeyStatus status = reader.append(key, OnMissing::skip, {}, value);
    if (status == KeyStatus::found)
      fmt::format_to(fmt::appender(out), "{}={}:", key.text(), text_of(value));
    if (status == KeyStatus::refused || status == KeyStatus::needs_lookup) return status;
  }
  return KeyStatus::found;
}

void append_anonymous(KeyReader& reader, const Call& call, KeyBuffer& out) {
  if (append_credentials(call, out)) return;
  static const KeyExpression address("ip");
  out.append(std::string_view("ip="));
  reader.append(address, OnMissing::shared, {}, out);
  out.push_back(':');
}

void append_unverified(KeyReader& reader, const Call& call, KeyBuffer& identity) {
  if (identity.size() == 0) return append_anonymous(reader, call, identity);
  if (text_of(identity).find("user=") == std::string_view::npos) append_credentials(call, identity);
}

std::string running_record(std::string_view payload, std::string_view caller) {
  std::string record(1, static_cast<char>(WorkState::running));
  if (payload.empty()) return record;
  append_short_digest(record, payload);
  append_short_digest(record, caller);
  return record;
}

std::string with_state(std::string_view record, WorkState state) {
  return static_cast<char>(state) + std::string(record.substr(1));
}

bool is_done(std::string_view record) {
  return record.starts_with(static_cast<char>(WorkState::done));
}

Rejection refuse_duplicate(std::string_view own, std::string_view found) {
  const bool compares = own.size() == record_size && found.size() >= record_size;
  if (compares && own.substr(1, digest_size) != found.substr(1, digest_size)) {
    return {.reason = Reason::key_reused,
            .message = "This idempotency key was used for a different request."};
  }
  if (found.starts_with(static_cast<char>(WorkState::running))) {
    return {.reason = Reason::duplicate, .message = "The same request is being handled."};
  }
  if (!is_done(found))
    return {.reason = Reason::duplicate,
            .message = "The same request may have been handled already."};
  Rejection rejection{.reason = Reason::duplicate,
                      .message = "The same request has been handled already."};
  if (compares && found.size() > record_size && own.substr(1) == found.substr(1, record_size - 1)) {
    rejection.replay = found.substr(record_size + 1);
  }
  return rejection;
}

}  // namespace sluice::detail
