#include <chrono>
#include <stdexcept>

#include <sluice/signer.hpp>

#include "key/headers.hpp"
#include "key/random_id.hpp"
#include "rules/field_check.hpp"
#include "signature/format.hpp"
#include "signature/settings.hpp"
#include "text/printable.hpp"

namespace sluice {

struct Signer::Impl {
  std::unique_ptr<const detail::Format> format;
  detail::SigningKey key;
};

Signer::Signer(const Signature& signature, std::string_view secret) {
  detail::validate_fields(signature);
  if (signature.app.empty() && !detail::is_webhook(*signature.scheme)) {
    throw ConfigError("app", "is required; name the app that signs");
  }
  detail::SigningKey key(
      detail::within("secret", [&] { return detail::key_bytes(secret, *signature.scheme); }));
  impl_ = std::make_shared<const Impl>(Impl{detail::format_of(signature), std::move(key)});
}

std::vector<SignedHeader> Signer::sign(const Call& call, Stamp stamp) const {
  if (!stamp.time) stamp.time = std::chrono::system_clock::now().time_since_epoch();
  if (stamp.nonce.empty()) stamp.nonce = detail::random_id() + detail::random_id();
  if (detail::printable(stamp.nonce) != stamp.nonce ||
      detail::trim_blanks(stamp.nonce) != stamp.nonce) {
    throw std::invalid_argument("the nonce has a control character, or a space at one end");
  }
  std::vector<SignedHeader> added = impl_->format->sign(call, stamp, impl_->key);

  // Reading the result back holds it to the verifier's own rules.
  Call sent = call;
  sent.headers = {};
  for (const Field& header : detail::headers_of(call)) sent.headers.push_back(header);
  for (const SignedHeader& header : added) {
    if (!detail::find_header(detail::headers_of(call), header.name).text.empty()) {
      throw std::invalid_argument("the request already has a " + header.name + " header");
    }
    sent.headers.push_back({header.name, header.value});
  }
  for (const detail::Proof& proof : impl_->format->read(sent)) {
    if (proof.flaw) throw std::invalid_argument(proof.flaw->detail);
  }
  return added;
}

}  // namespace sluice
