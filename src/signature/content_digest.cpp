#include "signature/content_digest.hpp"

#include <array>
#include <stdexcept>

#include <openssl/sha.h>

#include "signature/structured_field.hpp"
#include "text/base64.hpp"
#include "text/openssl.hpp"
#include "text/sha256.hpp"

namespace sluice::detail {
namespace {

std::string sha256_in_base64(std::string_view body) {
  return encode_base64(bytes_of(Sha256().add(body).finish()));
}

std::string sha512_in_base64(std::string_view body) {
  std::array<unsigned char, SHA512_DIGEST_LENGTH> digest{};
  if (SHA512(bytes(body), body.size(), digest.data()) == nullptr) {
    throw std::runtime_error("OpenSSL could not compute SHA-512");
  }
  return encode_base64({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

}  // namespace

std::string content_digest_of(std::string_view body) {
  return "sha-256=:" + sha256_in_base64(body) + ':';
}

std::optional<Flaw> check_content_digest(std::string_view header, std::string_view body) {
  const auto digests = header.size() > max_signature_header_bytes
                           ? std::nullopt
                           : structured::parse_dictionary(header);
  if (!digests) return Flaw{"Content-Digest is not a dictionary"};
  const structured::Member* sha256 = structured::find(*digests, "sha-256");
  const structured::Member* sha512 = structured::find(*digests, "sha-512");
  if (sha256 == nullptr && sha512 == nullptr) {
    return Flaw{"Content-Digest has neither sha-256 nor sha-512"};
  }
  if ((sha256 != nullptr && sha256->value.base64() != sha256_in_base64(body)) ||
      (sha512 != nullptr && sha512->value.base64() != sha512_in_base64(body))) {
    return Flaw{"Content-Digest is not that of the body", Verdict::Kind::mismatch};
  }
  return std::nullopt;
}

}  // namespace sluice::detail
