#include "text/hmac.hpp"

#include <array>
#include <stdexcept>

#include <openssl/core_names.h>
#include <openssl/evp.h>

#include "text/openssl.hpp"

namespace sluice::detail {
namespace {

void check_mac(bool succeeded) {
  if (!succeeded) throw std::runtime_error("OpenSSL could not compute an HMAC");
}

}  // namespace

Hmac::Hmac(std::string hash, std::string_view key) : keyed_(nullptr, EVP_MAC_CTX_free) {
  const Owned<EVP_MAC, EVP_MAC_free> hmac(EVP_MAC_fetch(nullptr, "HMAC", nullptr));
  if (hmac) keyed_.reset(EVP_MAC_CTX_new(hmac.get()));
  const std::array parameters{
      OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, hash.data(), 0),
      OSSL_PARAM_construct_end()};
  check_mac(keyed_ && EVP_MAC_init(keyed_.get(), bytes(key), key.size(), parameters.data()) == 1);
}

std::string Hmac::of(std::initializer_list<std::string_view> pieces) const {
  const Owned<EVP_MAC_CTX, EVP_MAC_CTX_free> context(EVP_MAC_CTX_dup(keyed_.get()));
  check_mac(context != nullptr);
  for (const std::string_view piece : pieces) {
    check_mac(EVP_MAC_update(context.get(), bytes(piece), piece.size()) == 1);
  }
  std::array<unsigned char, EVP_MAX_MD_SIZE> code{};
  std::size_t size = 0;
  check_mac(EVP_MAC_final(context.get(), code.data(), &size, code.size()) == 1);
  return {reinterpret_cast<const char*>(code.data()), size};
}

bool equals_in_constant_time(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

}  // namespace sluice::detail
