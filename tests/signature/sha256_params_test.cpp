#include <stdexcept>

#include <gtest/gtest.h>

#include "signature/format.hpp"
#include "signature/requests.hpp"
#include "text/sha256.hpp"

namespace sluice::test {
namespace {

constexpr const char* form = "application/x-www-form-urlencoded";
constexpr const char* multipart = "multipart/form-data; boundary=B";

struct Known {
  const char* method;
  const char* query;
  const char* type;
  const char* body;
  const char* sign;
  Kind by_default;
};

// Signed by demo-app with demo-secret, over the parameters and the body as Tomcat 10.1 reads them.
constexpr Known known[] = {
    {"GET", "", "", "", "4353748bf56a7f576fa04aab8a491ac4141883773abdf11c363077717d594099",
     Kind::valid},
    {"GET", "page=2&b=1&a=9", "", "",
     "8916fa28bf7ea94c516d17026fb7e7a5560c7555a30e590c3d877bb42b5f1b6d", Kind::valid},
    {"POST", "", "application/json;charset=UTF-8", "{ \"b\": 1,\r\n \"a\": \"订单\" }\n",
     "7d0b4c65961421c0a0c079d42938220bcc2f42f90b489442ca9dd0f11e250470", Kind::valid},
    {"GET", "id=2&id=1&x=3", "", "",
     "5391a287f41844b664a6fc48d964ce60599a431b8ae7d89d079e0b2f9df4ce9f", Kind::unsigned_content},
    {"GET", "b&a=&c=1", "", "", "c0b6c61a19865ed022039d931cd35d946fdd259858079939f5391771090a8fd1",
     Kind::valid},
    {"GET", "=x&&a=1&", "", "", "aad7ea5066b96b159dc759f26baf354637698a3b3c94f9a15f24dd1335504d66",
     Kind::unsigned_content},
    {"GET", "q=a+b%2Bc%20d&name=%E5%BC%A0%E4%B8%89&eq=x=y", "", "",
     "78e474323c87e4ab31f1b3431662538e8c9414bf11fcddf697f1bd6ca9452285", Kind::valid},
    {"GET", "b=1&B=2&_=3&a10=4&a2=5&a=6", "", "",
     "0f9d988f641181ce14f39c52c4e16953691fee148bfbe63c54036c7a57e222b6", Kind::valid},
    {"GET", "%EF%BD%9E=bmp&%F0%9F%98%80=astral", "", "",
     "63c6a82d04c09fe8ae4e997c00055ec7a8ce49e2f6cc245b434b95f1a53da1bb", Kind::valid},
    {"POST", "a=query", "application/x-www-form-urlencoded", "b=2&a=form&c=%E4%B8%AD",
     "29538e5d71222752bf57ebb2c8e2aa41b9f1ea470edf06408a21511b23761501", Kind::unsigned_content},
    {"POST", "a=1", "text/plain", "not covered",
     "aad7ea5066b96b159dc759f26baf354637698a3b3c94f9a15f24dd1335504d66", Kind::unsigned_content},
    {"POST", "a=1", "application/merge-patch+json", "{\"x\":1}",
     "aad7ea5066b96b159dc759f26baf354637698a3b3c94f9a15f24dd1335504d66", Kind::unsigned_content},
    {"POST", "a=1", "Application/JSON-patch+json", "[]",
     "8f2c691f3d8e3518e17571d8fbf1cc7fa36d2c90541505d7b4a5ae1fc97d1eef", Kind::valid},
    {"POST", "a=1", "multipart/form-data; boundary=B",
     "--B\r\nContent-Disposition: form-data; "
     "name=\"title\"\r\n\r\nhello\r\n--B\r\nContent-Disposition: form-data; name=\"file\"; "
     "filename=\"a.txt\"\r\nContent-Type: text/plain\r\n\r\nDATA\r\n--B--\r\n",
     "b2d41d2e39cf180120493497072655f769bde959f874c4d4eb6ac6b17a61b403", Kind::unsigned_content},
    {"GET", "a=1&b=2", "", "", "e3b9177dc2b39d574e2c2a4ad49b644eb3d04cf4d3848f6a0dd5ee0d9745b864",
     Kind::valid},
    {"GET", "a=1%26b%3D2", "", "",
     "e3b9177dc2b39d574e2c2a4ad49b644eb3d04cf4d3848f6a0dd5ee0d9745b864", Kind::valid},
    {"POST", "n=1", "application/json", "23",
     "ac60237e87d2d37dfb210592ffa28989ca21f48ab730d16b7667093c9da26d9e", Kind::valid},
    {"POST", "n=12", "application/json", "3",
     "ac60237e87d2d37dfb210592ffa28989ca21f48ab730d16b7667093c9da26d9e", Kind::valid},
};

std::string sha256(std::string_view text) {
  return detail::encode_hex(detail::bytes_of(detail::Sha256().add(text).finish()));
}

Request with_headers(const Request& request, const std::string& sign,
                     const std::string& nonce = "0123456789abcdef",
                     const std::string& time = "1700000000000") {
  return request.with("appId", "demo-app")
      .with("timestamp", time)
      .with("nonce", nonce)
      .with("sign", sign);
}

/// A request without content, whose headers need not be ones that a `Signer` would write.
Request bare(const std::string& nonce, const std::string& time = "1700000000000") {
  return with_headers(
      {}, sha256("appId=demo-app&nonce=" + nonce + "&timestamp=" + time + "demo-secret"), nonce,
      time);
}

class Sha256Params : public testing::Test {
 protected:
  const Apps apps{{"demo-app", {{"demo-secret"}}}, {"xxxxxx", {{"yyyyyy"}}}};
  const Signature lenient{
      .scheme = Scheme::sha256_params, .app = "demo-app", .allow_unsigned = true};
  const Verifier verifier{{.scheme = Scheme::sha256_params}, apps};
  const Verifier lenient_verifier{lenient, apps};
  const Signer signer{lenient, "demo-secret"};
  const Stamp stamp{now, "0123456789abcdef"};
};

TEST_F(Sha256Params, SignsAndVerifiesTheKnownRequests) {
  for (const Known& one : known) {
    SCOPED_TRACE(std::string(one.query) + " " + one.type);
    const Request request{
        one.method, std::string("/x?") + one.query, {{"Content-Type", one.type}}, one.body};
    EXPECT_EQ(request.signed_by(signer, stamp)["sign"], one.sign);
    EXPECT_EQ(with_headers(request, one.sign).verdict(lenient_verifier).kind, Kind::valid);
    EXPECT_EQ(with_headers(request, one.sign).verdict(verifier).kind, one.by_default);
  }
}

TEST_F(Sha256Params, NamesTheAppAndTheNonce) {
  Request request =
      with_headers({"POST", "/?v1=k1&k1=v1", {{"Content-Type", "application/json"}}, "test"},
                   "583b401b7567c16da06027f8d3a081908dfd6fd4b3c7ca807a55adf04ba9c1c2");
  request["appId"] = "xxxxxx";
  const Verdict verdict = request.verdict(verifier);
  EXPECT_EQ(verdict.kind, Kind::valid);
  EXPECT_EQ(verdict.app, "xxxxxx");
  EXPECT_EQ(verdict.once, "0123456789abcdef");
}

TEST_F(Sha256Params, SortsRenamedHeadersByTheirNewNames) {
  const Signature renamed{.scheme = Scheme::sha256_params,
                          .app = "demo-app",
                          .headers = {"X-Key", "X-Date", "X-Nonce", "X-Sign"}};
  Request request = Request{"GET", "/?a=1"}.signed_by({renamed, "demo-secret"}, stamp);
  EXPECT_EQ(request["X-Sign"], "07b408943aaa38f8a4109f166bb7cc387d81596318a57086f096a89542eddfa4");
  request.headers[0].name = "x-key";
  EXPECT_EQ(request.verdict({renamed, apps}).kind, Kind::valid);
  EXPECT_EQ(request.verdict(verifier).kind, Kind::malformed);
}

TEST_F(Sha256Params, SignsTheTimestampAsItIsWritten) {
  const Request request = with_headers(
      {"GET", "/?a=1"}, "2463fc0156d5527936ede00c6fa5c90a6460f83b1010e6c12e2457435d804f4b",
      stamp.nonce, "+01700000000000");
  EXPECT_EQ(request.verdict(verifier).kind, Kind::valid);
}

TEST_F(Sha256Params, TakesMillisecondsWithinAMinuteEitherWay) {
  for (const auto& [time, kind] : {std::pair("1699999940000", Kind::valid),
                                   {"1700000060000", Kind::valid},
                                   {"1699999939999", Kind::stale},
                                   {"1700000060001", Kind::stale},
                                   {"1700000000", Kind::stale},
                                   {"9223372036854775807", Kind::stale},
                                   {"99999999999999999999999", Kind::stale},
                                   {"-1700000000000", Kind::malformed},
                                   {"1700000000000x", Kind::malformed},
                                   {"soon", Kind::malformed}}) {
    EXPECT_EQ(bare(stamp.nonce, time).verdict(verifier).kind, kind) << time;
  }
}

TEST_F(Sha256Params, WantsANonceOfTenTo256Characters) {
  EXPECT_EQ(bare("123456789").verdict(verifier).kind, Kind::malformed);
  EXPECT_EQ(bare("1234567890").verdict(verifier).kind, Kind::valid);
  EXPECT_EQ(bare("aGVsbG8gd29ybGQ=").verdict(verifier).kind, Kind::valid);
  EXPECT_EQ(bare(std::string(256, 'n')).verdict(verifier).kind, Kind::valid);
  EXPECT_EQ(bare(std::string(257, 'n')).verdict(verifier).kind, Kind::malformed);
}

TEST_F(Sha256Params, RefusesUpperCaseUnknownAppsAndDoubledHeaders) {
  Request request = bare(stamp.nonce);
  EXPECT_EQ(request.with("nonce", "another-nonce").verdict(verifier).kind, Kind::malformed);
  EXPECT_EQ(request.without("appId").with("appId", "nobody").verdict(verifier).kind,
            Kind::unknown_app);
  request["sign"] = "4353748BF56A7F576FA04AAB8A491AC4141883773ABDF11C363077717D594099";
  EXPECT_EQ(request.verdict(verifier).kind, Kind::mismatch);
}

TEST_F(Sha256Params, OneSignatureCannotPassUnderASecondNonce) {
  Request first = Request{"GET", "/?note=appId%3Ddemo-app%26nonce%3Dx"}.signed_by(signer, stamp);
  const std::string second_nonce = "xappId=demo-app&nonce=" + stamp.nonce;
  ASSERT_EQ(first["sign"], sha256("note=appId=demo-app&nonce=" + second_nonce +
                                  "&timestamp=1700000000000demo-secret"));
  EXPECT_EQ(first.verdict(verifier).kind, Kind::valid);
  EXPECT_EQ(with_headers({"GET", "/?note="}, first["sign"], second_nonce).verdict(verifier).kind,
            Kind::malformed);

  // Where the nonce sorts first, the same takes no ampersand.
  const Signature renamed{
      .scheme = Scheme::sha256_params, .app = "demo-app", .headers = {.nonce = "N"}};
  Request second = Request{"GET", "/?note=N%3Dx"}.signed_by({renamed, "demo-secret"}, stamp);
  second.target = "/?note=";
  second["N"] = "xN=" + stamp.nonce;
  EXPECT_EQ(second.verdict({renamed, apps}).kind, Kind::malformed);
}

TEST_F(Sha256Params, ContentAddedOutsideTheSignatureNeedsAllowing) {
  const std::string part = "--B\r\nContent-Disposition: form-data; name=a";
  const std::vector<Request> padded{
      {"POST", "/?a=1&a=1"},
      {"POST", "/?a=1&b=%zz"},
      {"POST", "/?a=1&=2"},
      {"POST", "/?a=1", {}, "untyped"},
      {"POST", "/?a=1", {{"Content-Type", "text/xml"}}, "<a/>"},
      {"GET", "/?a=1", {{"Content-Type", form}}, "b=2"},
      {"POST", "/", {{"Content-Type", form}}, "a=1&b=%"},
      {"POST", "/", {{"Content-Type", "text/xml"}, {"Content-Type", form}}, "a=1"},
      {"POST", "/", {{"Content-Type", form + std::string(";charset=IBM037")}}, "a=1"},
      {"POST", "/?a=1", {{"Content-Type", multipart}}, part + "; filename=f\r\n\r\n2\r\n--B--"},
      {"POST", "/", {{"Content-Type", multipart}}, "{}\r\n" + part + "\r\n\r\n1\r\n--B--"},
      {"POST", "/", {{"Content-Type", multipart}}, part + "\r\n\r\n1\r\n--B--\r\n{}"},
      {"POST",
       "/",
       {{"Content-Type", multipart}},
       part + "\r\nContent-Transfer-Encoding: base64\r\n\r\n1\r\n--B--"},
  };
  const std::string sign = Request{"POST", "/?a=1"}.signed_by(signer, stamp)["sign"];
  const Signer strict({.scheme = Scheme::sha256_params, .app = "demo-app"}, "demo-secret");
  for (const Request& request : padded) {
    SCOPED_TRACE(request.target + " " + request.body);
    EXPECT_EQ(with_headers(request, sign).verdict(verifier).kind, Kind::unsigned_content);
    EXPECT_EQ(with_headers(request, sign).verdict(lenient_verifier).kind, Kind::valid);
    EXPECT_THROW((void)request.signed_by(strict), std::invalid_argument);
  }
  const Request fields{"POST", "/", {{"Content-Type", multipart}}, part + "\r\n\r\n1\r\n--B--\r\n"};
  EXPECT_EQ(with_headers(fields, sign).verdict(verifier).kind, Kind::valid);
  const Request broken{"POST", "/?a=1", {{"Content-Type", multipart}}, part};
  EXPECT_EQ(with_headers(broken, sign).verdict(lenient_verifier).kind, Kind::malformed);
}

TEST_F(Sha256Params, RefusesContentThatSignsAlikeAndReadsDifferently) {
  Request request =
      Request{"POST", "/?a=1&b=%EF%BF%BD", {{"Content-Type", "application/json"}}, "\"订单\""}
          .signed_by(signer);
  EXPECT_EQ(request.verdict(verifier).kind, Kind::valid);
  request.target = "/?a=1&b=%FF";
  EXPECT_EQ(request.verdict(verifier).kind, Kind::mismatch);
  request.target = "/?a%3D1%26b=%EF%BF%BD";
  EXPECT_EQ(request.verdict(verifier).kind, Kind::unsigned_content);
  request.target = "/?a=1&b=%EF%BF%BD";
  request["Content-Type"] += ";charset=GBK";
  EXPECT_EQ(request.verdict(verifier).kind, Kind::unsigned_content);
}

TEST_F(Sha256Params, ReadsAtMostTenThousandParameters) {
  Request request{"PUT", "/", {{"Content-Type", form}}};
  for (int i = 0; i < 10'000; ++i) request.body += std::to_string(i) + "=&";
  request = request.signed_by(signer);
  EXPECT_EQ(request.verdict(verifier).kind, Kind::valid);
  request.body += "more=";
  EXPECT_EQ(request.verdict(lenient_verifier).kind, Kind::malformed);
}

TEST_F(Sha256Params, SignsTheArgumentsOfAPlainCall) {
  Call call{.params = {{"page", "2"}, {"b", "1"}, {"a", "9"}}};
  const std::vector<SignedHeader> headers = signer.sign(call, stamp);
  EXPECT_EQ(headers.back().value,
            "8916fa28bf7ea94c516d17026fb7e7a5560c7555a30e590c3d877bb42b5f1b6d");
  for (const auto& [name, value] : headers) call.headers.push_back({name, value});
  EXPECT_EQ(verifier.verify(call, now).kind, Kind::valid);
  call.params.push_back({"c", "%41"});
  EXPECT_EQ(verifier.verify(call, now).kind, Kind::mismatch);
}

TEST_F(Sha256Params, AsksForTheStoredSecretOfAFreshRequestFromAnAppThatTheRulesLack) {
  const Signature stored{.scheme = Scheme::sha256_params, .stored_secrets = true};
  const Verifier asking(stored, {});
  const Request request = bare(stamp.nonce);
  EXPECT_TRUE(asking.uses_stored_secrets());
  EXPECT_EQ(request.verdict(asking).kind, Kind::needs_secret);
  EXPECT_EQ(request.verdict(asking).app, "demo-app");
  EXPECT_EQ(request.verdict(asking, now, "demo-secret").kind, Kind::valid);
  EXPECT_EQ(request.verdict(asking, now, "other").kind, Kind::mismatch);
  EXPECT_EQ(request.verdict(asking, now + 1h).kind, Kind::stale);
  EXPECT_EQ(request.verdict({stored, apps}, now, "other").kind, Kind::valid);

  const Request keyless =
      with_headers({}, sha256("appId=demo-app&nonce=0123456789abcdef&timestamp=1700000000000"));
  EXPECT_EQ(keyless.verdict(asking, now, "").kind, Kind::unknown_app);
  const Verifier narrow({.scheme = Scheme::sha256_params, .app = "a", .stored_secrets = true}, {});
  EXPECT_EQ(request.verdict(narrow, now, "demo-secret").kind, Kind::unknown_app);
}

}  // namespace
}  // namespace sluice::test
