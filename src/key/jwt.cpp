#include "key/jwt.hpp"

#include <array>
#include <charconv>
#include <utility>
#include <vector>

#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/pem.h>
#include <sluice/error.hpp>

#include "key/json_search.hpp"
#include "text/ascii.hpp"
#include "text/base64.hpp"
#include "text/hmac.hpp"
#include "text/openssl.hpp"
#include "text/sha256.hpp"

namespace sluice::detail {

class JwtVerifier::Key {
 public:
  virtual ~Key() = default;
  /// False too if `algorithm` is not one of this key's.
  [[nodiscard]] virtual bool signed_it(std::string_view algorithm, std::string_view text,
                                       std::string_view signature) const = 0;
};

namespace {

class SecretKey final : public JwtVerifier::Key {
 public:
  explicit SecretKey(std::string_view secret) {
    if (secret.find("-----BEGIN") != secret.npos) {
      throw ConfigError("user.jwt.secret", "this is a PEM key; give it as public_key");
    }
    for (const std::string_view algorithm : algorithms) {
      keyed_.emplace_back("SHA" + std::string(algorithm.substr(2)), secret);
    }
  }

  [[nodiscard]] bool signed_it(std::string_view algorithm, std::string_view text,
                               std::string_view signature) const override {
    const auto* known = std::ranges::find(algorithms, algorithm);
    return known != algorithms.end() &&
           equals_in_constant_time(keyed_[known - algorithms.begin()].of({text}), signature);
  }

 private:
  static constexpr std::array<std::string_view, 3> algorithms{"HS256", "HS384", "HS512"};

  std::vector<Hmac> keyed_;
};

/// A token has the two numbers of an ECDSA signature side by side, where OpenSSL wants DER.
std::string ecdsa_as_der(std::string_view signature) {
  constexpr int half = 32;
  const Owned<ECDSA_SIG, ECDSA_SIG_free> pair(ECDSA_SIG_new());
  if (signature.size() != 2 * half || !pair ||
      ECDSA_SIG_set0(pair.get(), BN_bin2bn(bytes(signature), half, nullptr),
                     BN_bin2bn(bytes(signature) + half, half, nullptr)) != 1) {
    return {};
  }
  std::array<char, 2 * half + 16> der{};
  auto* next = reinterpret_cast<unsigned char*>(der.data());
  return {der.data(), static_cast<std::size_t>(std::max(i2d_ECDSA_SIG(pair.get(), &next), 0))};
}

class PublicKey final : public JwtVerifier::Key {
 public:
  explicit PublicKey(std::string_view pem) {
    const Owned<BIO, BIO_free> text(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())));
    pem_password_cb* no_password = [](char*, int, int, void*) { return -1; };
    const Owned<EVP_PKEY, EVP_PKEY_free> key(
        PEM_read_bio_PUBKEY(text.get(), nullptr, no_password, nullptr));
    ERR_clear_error();
    if (!key)
      reject("this is not a PEM public key; give the text from \"-----BEGIN PUBLIC KEY\" on");
    algorithm_ = algorithm_of(key.get());
    ready_.reset(EVP_PKEY_CTX_new_from_pkey(nullptr, key.get(), nullptr));
    if (!ready_ || EVP_PKEY_verify_init(ready_.get()) != 1 ||
        EVP_PKEY_CTX_set_signature_md(ready_.get(), EVP_sha256()) != 1) {
      reject("OpenSSL cannot verify with this key");
    }
  }

  [[nodiscard]] bool signed_it(std::string_view algorithm, std::string_view text,
                               std::string_view signature) const override {
    if (algorithm != algorithm_) return false;
    const std::string der =
        algorithm_ == "ES256" ? ecdsa_as_der(signature) : std::string(signature);
    const Digest digest = Sha256().add(text).finish();
    const Context context(EVP_PKEY_CTX_dup(ready_.get()));
    const bool valid = context && EVP_PKEY_verify(context.get(), bytes(der), der.size(),
                                                  digest.data(), digest.size()) == 1;
    if (!valid) ERR_clear_error();
    return valid;
  }

 private:
  using Context = Owned<EVP_PKEY_CTX, EVP_PKEY_CTX_free>;

  [[noreturn]] static void reject(const char* problem) {
    throw ConfigError("user.jwt.public_key", problem);
  }

  static std::string_view algorithm_of(const EVP_PKEY* key) {
    if (EVP_PKEY_is_a(key, "RSA") == 1) {
      if (EVP_PKEY_get_bits(key) < 2048) reject("an RSA key needs at least 2048 bits");
      return "RS256";
    }
    std::array<char, 64> curve{};
    EVP_PKEY_get_group_name(key, curve.data(), curve.size(), nullptr);
    if (std::string_view(curve.data()) != "prime256v1") {
      reject("this key is of another kind; give an RSA key for RS256 or a P-256 key for ES256");
    }
    return "ES256";
  }

  std::string_view algorithm_;
  Context ready_;
};

/// Whether `json` is valid, and any member `name` passes `test`.
template <class Test>
bool absent_or(std::string_view json, std::string_view name, Test test) {
  bool passes = true;
  const auto visit = [&](const JsonValue& value) { passes = passes && test(value); };
  return search_json(json, name, match_exact_name, visit).empty() && passes;
}

std::optional<double> seconds(const JsonValue& value) {
  double number = 0;
  const bool valid =
      value.kind == JsonValue::Kind::number &&
      std::from_chars(value.text.begin(), value.text.end(), number).ec == std::errc();
  return valid ? std::optional(number) : std::nullopt;
}

bool has_audience(std::string_view claims, std::string_view audience) {
  return !absent_or(claims, "aud", [&](const JsonValue& value) { return value.text != audience; });
}

}  // namespace

JwtVerifier::JwtVerifier(JwtSource source) : source_(std::move(source)) {
  if (source_.secret.empty() == source_.public_key.empty()) {
    throw ConfigError("user.jwt", "give either a secret or a public_key, and not an empty one");
  }
  if (source_.claim.empty()) {
    throw ConfigError("user.jwt.claim", "name the claim that holds the user, such as sub");
  }
  if (source_.secret.empty()) {
    key_ = std::make_unique<PublicKey>(source_.public_key);
  } else {
    key_ = std::make_unique<SecretKey>(source_.secret);
  }
}

JwtVerifier::~JwtVerifier() = default;

std::optional<std::string> JwtVerifier::user_of(std::string_view token, Duration now) const {
  if (std::ranges::count(token, '.') != 2) return std::nullopt;
  const std::string_view signed_text = token.substr(0, token.rfind('.'));
  const std::string header = decode_base64(take_until(token, '.'));
  const std::string_view payload = take_until(token, '.');

  const std::optional<std::string> algorithm = find_json_text(header, "alg");
  if (!algorithm || !key_->signed_it(*algorithm, signed_text, decode_base64(token))) {
    return std::nullopt;
  }
  // `crit` lists extensions that a verifier must understand, and this one knows none.
  if (!absent_or(header, "crit", [](const JsonValue&) { return false; })) return std::nullopt;
  const std::string claims = decode_base64(payload);
  return claims_hold(claims, now) ? find_json_text(claims, source_.claim) : std::nullopt;
}

bool JwtVerifier::claims_hold(std::string_view claims, Duration now) const {
  const double date = std::chrono::duration<double>(now).count();
  return absent_or(claims, "exp", [&](const JsonValue& end) { return date < seconds(end); }) &&
         absent_or(
             claims, "nbf",
             [&](const JsonValue& start) { return seconds(start) && date >= seconds(start); }) &&
         (source_.issuer.empty() || find_json_text(claims, "iss") == source_.issuer) &&
         (source_.audience.empty() || has_audience(claims, source_.audience));
}

}  // namespace sluice::detail
