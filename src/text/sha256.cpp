#include "text/sha256.hpp"

#include <stdexcept>

#include <openssl/evp.h>

namespace sluice::detail {
namespace {

void check(bool succeeded) {
  if (!succeeded) throw std::runtime_error("OpenSSL could not compute SHA-256");
}

}  // namespace

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  // EVP_sha256() would look the algorithm up under a lock on every use.
  static const EVP_MD* const algorithm = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  check(context_ && EVP_DigestInit_ex2(context_.get(), algorithm, nullptr) == 1);
}

Sha256& Sha256::add(std::string_view bytes) {
  check(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1);
  return *this;
}

Sha256& Sha256::add_item(std::string_view bytes) {
  std::array<char, 8> size{};
  for (std::size_t i = 0; i < size.size(); ++i) {
    size[i] = static_cast<char>(std::uint64_t{bytes.size()} >> (8 * i));
  }
  return add({size.data(), size.size()}).add(bytes);
}

Digest Sha256::finish() {
  Digest digest{};
  check(EVP_DigestFinal_ex(context_.get(), digest.data(), nullptr) == 1);
  return digest;
}

}  // namespace sluice::detail
