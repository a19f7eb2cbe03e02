#include "signature/format.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>

#include <fmt/format.h>

#include "key/headers.hpp"

namespace sluice::detail {

std::unique_ptr<const Format> format_of(const Signature& signature) {
  switch (*signature.scheme) {
    case Scheme::rfc9421:
      return rfc9421_format(signature);
    case Scheme::sha256_params:
      return sha256_params_format(signature);
    case Scheme::standard_webhooks:
      return standard_webhooks_format();
    case Scheme::github:
      return github_format();
    case Scheme::stripe:
      return stripe_format();
  }
  return nullptr;
}

std::string_view ProofReader::header(std::string_view name, std::size_t max_bytes) {
  const SoleValue value = find_header(headers_of(call_), name);
  if (value.text.empty()) {
    fail({fmt::format("the {} header is missing", name)});
  } else if (value.disagrees) {
    fail({fmt::format("the {} header has two values", name)});
  } else if (value.text.size() > max_bytes) {
    fail({fmt::format("the {} header is over {} bytes", name, max_bytes)});
  }
  return proof.flaw ? std::string_view() : value.text;
}

void ProofReader::timestamp(std::string_view text, Duration unit) {
  proof.signed_at = parse_time(text, unit);
  if (!proof.signed_at) fail({"the timestamp is not a whole number"});
}

void ProofReader::body() {
  if (call_.http == nullptr) fail(lacks_request());
  proof.text.body = body_of(call_);
}

void ProofReader::fail(Flaw flaw) {
  if (!proof.flaw) proof.flaw = std::move(flaw);
}

std::vector<Proof> ProofReader::finish() {
  std::vector<Proof> proofs;
  proofs.push_back(std::move(proof));
  return proofs;
}

Flaw lacks_request() { return {"this scheme signs an HTTP request, and the call has no `http`"}; }

std::string_view body_of(const Call& call) {
  return call.http == nullptr ? std::string_view() : call.http->body;
}

std::optional<Duration> parse_time(std::string_view text, Duration unit) {
  // Leaves room to add any max_age.
  constexpr Duration latest = std::chrono::years(240);
  if (text.starts_with('+')) text.remove_prefix(1);
  if (text.empty() || !std::ranges::all_of(text, is_digit)) return std::nullopt;
  std::int64_t count = INT64_MAX;
  std::from_chars(text.begin(), text.end(), count);
  return std::min(count, latest / unit) * unit;
}

std::string format_time(Duration time, Duration unit) { return std::to_string(time / unit); }

std::string encode_hex(std::string_view raw) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  text.reserve(2 * raw.size());
  for (const unsigned char byte : raw) text += {digits[byte / 16], digits[byte % 16]};
  return text;
}

}  // namespace sluice::detail
