#include "text/base64.hpp"

#include <algorithm>
#include <utility>

#include <openssl/evp.h>

#include "text/openssl.hpp"

namespace sluice::detail {

std::string encode_base64(std::string_view raw) {
  // OpenSSL also writes a zero after the text, where the string has its own.
  std::string text((raw.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), bytes(raw),
                  static_cast<int>(raw.size()));
  return text;
}

std::string decode_base64(std::string_view text) {
  while (text.ends_with('=')) text.remove_suffix(1);
  std::string standard(text);
  std::ranges::replace(standard, '-', '+');
  std::ranges::replace(standard, '_', '/');
  standard.append((4 - text.size() % 4) % 4, '=');
  std::string decoded(standard.size() / 4 * 3, '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(decoded.data()),
                                   bytes(standard), static_cast<int>(standard.size()));
  decoded.resize(std::cmp_equal(size, decoded.size()) ? text.size() * 3 / 4 : 0);
  return decoded;
}

}  // namespace sluice::detail
