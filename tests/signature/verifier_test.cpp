// What holds for every scheme.
#include <random>
#include <stdexcept>
#include <thread>

#include <gtest/gtest.h>

#include "signature/requests.hpp"

namespace sluice::test {
namespace {

class EveryScheme : public testing::TestWithParam<Scheme> {
 protected:
  [[nodiscard]] Request signed_with(std::string_view secret, Duration time = now) const {
    return plain.signed_by({signature, secret}, {time});
  }

  const Signature signature{.scheme = GetParam(), .app = "partner"};
  const Apps apps{{"partner", {{"bmV3c2VjcmV0", "b2xkc2VjcmV0"}}}, {"other", {{"b3RoZXJz"}}}};
  const Verifier verifier{signature, apps};
  const Request plain{"POST",
                      "/pay?to=ann",
                      {{"Host", "example.com"}, {"Content-Type", "application/json"}},
                      std::string("{\"a\":\"\0\xff\"}\r\n", 12)};
  const Request request = signed_with("bmV3c2VjcmV0");
};

INSTANTIATE_TEST_SUITE_P(, EveryScheme,
                         testing::Values(Scheme::rfc9421, Scheme::sha256_params,
                                         Scheme::standard_webhooks, Scheme::github,
                                         Scheme::stripe));

TEST_P(EveryScheme, EitherSecretVerifiesAndNoOther) {
  EXPECT_EQ(request.verdict(verifier).kind, Kind::valid);
  EXPECT_EQ(signed_with("b2xkc2VjcmV0").verdict(verifier).kind, Kind::valid);
  EXPECT_EQ(signed_with("b3RoZXJz").verdict(verifier).kind, Kind::mismatch);
}

TEST_P(EveryScheme, APolicyThatNamesAnAppAdmitsNoOther) {
  const Request others = plain.signed_by({{.scheme = GetParam(), .app = "other"}, "b3RoZXJz"});
  EXPECT_EQ(others.verdict(verifier).kind,
            verifier.redelivers() ? Kind::mismatch : Kind::unknown_app);
}

TEST_P(EveryScheme, NoByteOfTheBodyOrTheSignedHeadersCanChange) {
  Request changed = request;
  std::vector<std::string*> texts{&changed.body};
  for (std::size_t i = plain.headers.size(); i < changed.headers.size(); ++i) {
    texts.push_back(&changed.headers[i].value);
  }
  for (std::string* text : texts) {
    for (char& byte : *text) {
      byte ^= 1;
      EXPECT_NE(changed.verdict(verifier).kind, Kind::valid) << *text;
      byte ^= 1;
    }
  }
}

TEST_P(EveryScheme, EachHeaderIsRequiredAndBounded) {
  for (std::size_t i = plain.headers.size(); i < request.headers.size(); ++i) {
    const auto& [name, value] = request.headers[i];
    EXPECT_EQ(request.without(name).verdict(verifier).kind, Kind::malformed) << name;
    const Verdict verdict =
        request.without(name).with(name, value + ", " + std::string(9000, 'a')).verdict(verifier);
    EXPECT_EQ(verdict.kind, Kind::malformed) << name;
    EXPECT_LE(verdict.app.size(), 128);
  }
}

TEST_P(EveryScheme, IsRememberedForAsLongAsItIsFreshOnAnyNode) {
  if (GetParam() == Scheme::github) {
    EXPECT_EQ(request.verdict(verifier, now + 1000h).kind, Kind::valid);
    return;
  }
  const Duration max_age = verifier.redelivers() ? 5min : 1min;
  EXPECT_EQ(request.verdict(verifier, now - max_age - 1ns).kind, Kind::stale);
  EXPECT_EQ(request.verdict(verifier, now + max_age + 1ns).kind, Kind::stale);
  for (const Duration wall : {now - max_age, now, now + max_age}) {
    const Verdict verdict = request.verdict(verifier, wall);
    EXPECT_EQ(verdict.kind, Kind::valid);
    EXPECT_EQ(wall + verdict.keep, verifier.redelivers() ? wall + 72h : now + max_age + 5s);
  }
  Signature brief = signature;
  brief.max_age = 2s;
  EXPECT_EQ(request.verdict({brief, apps}, now + 3s).kind, Kind::stale);
}

TEST_P(EveryScheme, MangledHeadersNeverPassAsAnotherRequestOrRevealASecret) {
  const std::string once = request.verdict(verifier).once;
  constexpr std::string_view alphabet = "\"\\();=:,. *?@%+-0a\t\n\xff";
  std::mt19937 random(4);
  for (int round = 0; round < 2000; ++round) {
    Request mangled = request;
    std::string& text = mangled.headers[random() % mangled.headers.size()].value;
    for (auto edits = 1 + random() % 3; edits > 0; --edits) {
      const std::size_t at = random() % (text.size() + 1);
      const std::size_t removed = random() % 4;
      text.replace(at, removed, random() % 2, alphabet[random() % alphabet.size()]);
    }
    const Verdict verdict = mangled.verdict(verifier);
    EXPECT_EQ(verdict.once, verdict.kind == Kind::valid ? once : "") << text;
    EXPECT_EQ(verdict.detail.empty(), verdict.kind == Kind::valid) << text;
    EXPECT_EQ(verdict.detail.find("c2VjcmV0"), std::string::npos);
    EXPECT_EQ(verdict.detail.find('\n'), std::string::npos);
  }
}

TEST_P(EveryScheme, ASignatureOfNothingDoesNotAdmitArguments) {
  Call call{.params = {{"amount", "100"}}};
  const Request empty = Request{"GET", "http://example.com"}.signed_by({signature, "bmV3c2VjcmV0"});
  for (const auto& [name, value] : empty.headers) call.headers.push_back({name, value});
  EXPECT_EQ(verifier.verify(call, now).kind,
            GetParam() == Scheme::sha256_params ? Kind::mismatch : Kind::malformed);
}

TEST_P(EveryScheme, TheSignerWritesNoHeaderTwiceAndNoLineBreak) {
  const Signer signer(signature, "bmV3c2VjcmV0");
  EXPECT_THROW((void)request.signed_by(signer), std::invalid_argument);
  EXPECT_THROW((void)plain.signed_by(signer, {now, "0123456789\r\nX: y"}), std::invalid_argument);
}

TEST_P(EveryScheme, ThreadsShareASignerAndAVerifier) {
  const Signer signer(signature, "bmV3c2VjcmV0");
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int i = 0; i < 50; ++i)
        EXPECT_EQ(plain.signed_by(signer).verdict(verifier).kind, Kind::valid);
    });
  }
}

}  // namespace
}  // namespace sluice::test
