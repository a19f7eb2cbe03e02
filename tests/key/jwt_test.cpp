#include <array>

#include <gtest/gtest.h>
#include <openssl/ec.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/pem.h>

#include "key/keys.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;

constexpr const char* secret = "a secret of thirty-two characters";
constexpr std::string_view nobody = "<empty>";

unsigned char* bytes(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

std::string base64url(std::string text) {
  std::string out(text.size() * 2 + 4, '\0');
  out.resize(EVP_EncodeBlock(bytes(out), bytes(text), static_cast<int>(text.size())));
  std::ranges::replace(out, '+', '-');
  std::ranges::replace(out, '/', '_');
  std::erase(out, '=');
  return out;
}

std::string unsigned_token(const std::string& algorithm, const std::string& claims) {
  return base64url(R"({"typ":"JWT","alg":")" + algorithm + "\"}") + "." + base64url(claims);
}

std::string with_mac(std::string text, const std::string& key = secret,
                     const EVP_MD* hash = EVP_sha256()) {
  std::string mac(EVP_MD_get_size(hash), '\0');
  HMAC(hash, key.data(), static_cast<int>(key.size()), bytes(text), text.size(), bytes(mac),
       nullptr);
  return text + "." + base64url(mac);
}

std::string hs256(const std::string& claims) { return with_mac(unsigned_token("HS256", claims)); }

class KeyPair {
 public:
  explicit KeyPair(const char* curve) : key_(EVP_EC_gen(curve), EVP_PKEY_free) {}
  explicit KeyPair(unsigned bits) : key_(EVP_RSA_gen(bits), EVP_PKEY_free) {}

  [[nodiscard]] std::string pem() const {
    const std::shared_ptr<BIO> out(BIO_new(BIO_s_mem()), BIO_free);
    PEM_write_bio_PUBKEY(out.get(), key_.get());
    std::string text(4096, '\0');
    text.resize(BIO_read(out.get(), text.data(), 4096));
    return text;
  }

  [[nodiscard]] std::string sign(std::string text) const {
    const std::shared_ptr<EVP_MD_CTX> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
    EVP_DigestSignInit(context.get(), nullptr, EVP_sha256(), nullptr, key_.get());
    std::string signature(512, '\0');
    std::size_t size = signature.size();
    EVP_DigestSign(context.get(), bytes(signature), &size, bytes(text), text.size());
    if (EVP_PKEY_is_a(key_.get(), "EC") == 1) {
      const unsigned char* der = bytes(signature);
      const std::shared_ptr<ECDSA_SIG> pair(d2i_ECDSA_SIG(nullptr, &der, static_cast<long>(size)),
                                            ECDSA_SIG_free);
      BN_bn2binpad(ECDSA_SIG_get0_r(pair.get()), bytes(signature), 32);
      BN_bn2binpad(ECDSA_SIG_get0_s(pair.get()), bytes(signature) + 32, 32);
      size = 64;
    }
    return text + "." + base64url(signature.substr(0, size));
  }

 private:
  std::shared_ptr<EVP_PKEY> key_;
};

std::string user(const std::string& token, const JwtSource& source = {.secret = secret},
                 Duration date = 1000s) {
  const auto clock = std::make_shared<ManualClock>();
  clock->set_wall(date);
  return Keys({.user = {.jwt = source}, .clock = clock})
      .of("user", Call{.headers = {{"Authorization", "Bearer " + token}}});
}

TEST(Jwt, TakesEachHmacWithASecret) {
  const std::string claims = R"({"sub":"Ann","note":"???>>>"})";
  EXPECT_EQ(user(hs256(claims)), "Ann");
  EXPECT_EQ(user(with_mac(unsigned_token("HS384", claims), secret, EVP_sha384())), "Ann");
  EXPECT_EQ(user(with_mac(unsigned_token("HS512", claims), secret, EVP_sha512())), "Ann");
}

TEST(Jwt, TakesOnlyThePublicKeysOwnAlgorithm) {
  const std::string claims = R"({"sub":"ann"})";
  const KeyPair rsa(2048U);
  const KeyPair ec("P-256");
  for (const auto& [pair, own, other] :
       {std::tuple(rsa, "RS256", "ES256"), std::tuple(ec, "ES256", "RS256")}) {
    const JwtSource source{.public_key = pair.pem()};
    const std::string token = pair.sign(unsigned_token(own, claims));
    EXPECT_EQ(user(token, source), "ann");
    EXPECT_EQ(user(pair.sign(unsigned_token(other, claims)), source), nobody);
    EXPECT_EQ(user(with_mac(unsigned_token("HS256", claims), pair.pem()), source), nobody);
    const std::string forged = unsigned_token(own, R"({"sub":"bob"})");
    EXPECT_EQ(user(forged + token.substr(token.rfind('.')), source), nobody);
    EXPECT_EQ(user(forged + ".", source), nobody);
    EXPECT_EQ(user(forged + "." + repeated("A", 86), source), nobody);
  }
}

TEST(Jwt, AnInvalidTokenIsAMissingUser) {
  const std::string claims = R"({"sub":"ann"})";
  const std::string good = hs256(claims);
  for (const std::string& token : std::vector<std::string>{
           "", "..", "a.b.c", good + ".", good.substr(0, good.size() - 3),
           unsigned_token("none", claims) + ".", unsigned_token("HS256", claims) + ".",
           with_mac(unsigned_token("HS256", claims), "other"),
           with_mac(unsigned_token(R"(HS256","crit":["b64"],"x":")", claims)), hs256("{"),
           hs256(R"({"sub":["ann"]})"), hs256(R"({"sub":"ann","sub":"bob"})"),
           hs256(R"({"sub":"ann","exp":"9999"})"), hs256(R"({"sub":"ann","nbf":"1"})")}) {
    EXPECT_EQ(user(token), nobody) << token;
  }
}

TEST(Jwt, HoldsFromNbfUntilExp) {
  const std::string token = hs256(R"({"sub":"ann","nbf":1800000000,"exp":1800000060})");
  const auto at = [&](Duration since) {
    return user(token, {.secret = secret}, 1800000000s + since);
  };
  EXPECT_EQ(at(-1ms), nobody);
  EXPECT_EQ(at(0ms), "ann");
  EXPECT_EQ(at(60s - 1ms), "ann");
  EXPECT_EQ(at(60s), nobody);
}

TEST(Jwt, ChecksIssuerAndAudienceIfAsked) {
  const JwtSource source{.secret = secret, .claim = "user.id", .issuer = "i", .audience = "a"};
  EXPECT_EQ(user(hs256(R"({"user":{"id":7},"iss":"i","aud":"a"})"), source), "7");
  EXPECT_EQ(user(hs256(R"({"user":{"id":7},"iss":"i","aud":["b","a"]})"), source), "7");
  EXPECT_EQ(user(hs256(R"({"user":{"id":7},"iss":"i","aud":["b"]})"), source), nobody);
  EXPECT_EQ(user(hs256(R"({"user":{"id":7},"iss":"i"})"), source), nobody);
  EXPECT_EQ(user(hs256(R"({"user":{"id":7},"iss":"j","aud":"a"})"), source), nobody);
}

TEST(Jwt, ComesInOneHeaderOrCookie) {
  const std::string token = hs256(R"({"sub":"ann"})");
  Keys by_header({.user = {.jwt = JwtSource{.secret = secret, .header = "Token"}}});
  EXPECT_EQ(by_header.of("user", Call{.headers = {{"token", token}}}), "ann");
  EXPECT_EQ(by_header.of("user", Call{.headers = {{"token", token}, {"Token", "x"}}}), "!400");
  Keys by_cookie({.user = {.jwt = JwtSource{.secret = secret, .cookie = "t"}}});
  EXPECT_EQ(by_cookie.of("user", Call{.headers = {{"Cookie", "a=b; t=" + token}}}), "ann");
}

TEST(Jwt, NeedsOneUsableKey) {
  const auto fault = [](const JwtSource& source) { return fault_in({.user = {.jwt = source}}); };
  EXPECT_EQ(fault({}), "user.jwt");
  EXPECT_EQ(fault({.secret = "a", .public_key = "b"}), "user.jwt");
  EXPECT_EQ(fault({.secret = KeyPair("P-256").pem()}), "user.jwt.secret");
  EXPECT_EQ(fault({.public_key = "key.pem"}), "user.jwt.public_key");
  EXPECT_EQ(fault({.public_key = KeyPair("P-384").pem()}), "user.jwt.public_key");
  EXPECT_EQ(fault({.public_key = KeyPair(1024U).pem()}), "user.jwt.public_key");
}

}  // namespace
}  // namespace sluice::test
