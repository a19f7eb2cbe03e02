#include "defer/seal.hpp"

#include <array>

#include <openssl/evp.h>

#include "text/openssl.hpp"

namespace sluice::detail {
namespace {

constexpr int tag_size = 16;
enum Direction { decrypt = 0, encrypt = 1 };

/// Writes `tag` if it encrypts, and checks it if it decrypts.
std::optional<std::string> gcm(Direction direction, const std::string& key, std::string_view input,
                               std::string& tag) {
  constexpr std::array<unsigned char, 12> nonce{};
  const Owned<EVP_CIPHER_CTX, EVP_CIPHER_CTX_free> owned(EVP_CIPHER_CTX_new());
  EVP_CIPHER_CTX* cipher = owned.get();
  std::string output(input.size(), '\0');
  auto* out = reinterpret_cast<unsigned char*>(output.data());
  int size = 0;
  const auto pass_tag = [&](int how) {
    return EVP_CIPHER_CTX_ctrl(cipher, how, tag_size, tag.data()) == 1;
  };
  const bool worked =
      cipher != nullptr &&
      EVP_CipherInit_ex2(cipher, EVP_aes_256_gcm(), bytes(key), nonce.data(), direction, nullptr) ==
          1 &&
      EVP_CipherUpdate(cipher, out, &size, bytes(input), static_cast<int>(input.size())) == 1 &&
      (direction == encrypt || pass_tag(EVP_CTRL_GCM_SET_TAG)) &&
      EVP_CipherFinal_ex(cipher, out + size, &size) == 1 &&
      (direction == decrypt || pass_tag(EVP_CTRL_GCM_GET_TAG));
  return worked ? std::optional(std::move(output)) : std::nullopt;
}

}  // namespace

Seal::Seal(std::string_view policy, const Defer& defer) : policy_(policy) {
  secrets_.emplace_back("SHA256", defer.secret);
  if (!defer.other_secret.empty()) secrets_.emplace_back("SHA256", defer.other_secret);
}

std::string Seal::key(const Hmac& secret, std::string_view id) const {
  return secret.of({"sluice defer v1\n", policy_, "\n", id});
}

std::optional<std::string> Seal::close(std::string_view id, std::string_view plain) const {
  std::string tag(tag_size, '\0');
  std::optional<std::string> sealed = gcm(encrypt, key(secrets_.front(), id), plain, tag);
  if (sealed) *sealed += tag;
  return sealed;
}

std::optional<std::string> Seal::open(std::string_view id, std::string_view sealed) const {
  if (sealed.size() < tag_size) return std::nullopt;
  std::string tag(sealed.substr(sealed.size() - tag_size));
  sealed.remove_suffix(tag_size);
  for (const Hmac& secret : secrets_) {
    if (auto plain = gcm(decrypt, key(secret, id), sealed, tag)) return plain;
  }
  return std::nullopt;
}

}  // namespace sluice::detail
