#include <map>
#include <stdexcept>

#include <gmock/gmock.h>

#include "signature/content_digest.hpp"
#include "signature/requests.hpp"
#include "signature/signature_base.hpp"
#include "signature/structured_field.hpp"
#include "text/base64.hpp"

namespace sluice::test {
namespace {

using testing::HasSubstr;
namespace structured = detail::structured;

// The key, the request and the digests of the examples in RFC 9421 and RFC 9530.
constexpr const char* key =
    "uzvJfB4u3N0Jy4T7NZ75MDVcr8zSTInedJtkgcu46YW4XByzNJjxBdtjUkdJPBtbmHhIDi6pcl8jsasjlTMtDQ==";
constexpr const char* hello = R"({"hello": "world"})";
const std::string hello_digest = "sha-256=:X48E9qOokqqrvdts8nOJRJN3OWDUoyWxBf7kbu9DBPE=:";
const std::string sha512 =
    "sha-512=:WZDPaVn/"
    "7XgHaAy8pmojAkGWoRx2UFChF41A2svX+TaPm+AbwAgBWnrIiYllu7BNNyealdVLvRwEmTHWXvJwew==:";

using Components = std::vector<std::string>;
const Components required{"@method", "@authority", "@path", "@query", "content-digest"};
const std::string usual = R"(;created=1700000000;keyid="test-shared-secret";nonce="n")";

std::string seal(std::string_view base) {
  return detail::encode_base64(detail::Hmac("SHA256", detail::decode_base64(key)).of({base}));
}

class Rfc9421 : public testing::Test {
 protected:
  /// Signs `values`, without the product's code for a signature base.
  [[nodiscard]] Request sign(const Request& plain, const Components& components,
                             const std::string& parameters = usual,
                             const std::string& label = "a") const {
    std::string base;
    std::string list;
    for (const std::string& name : components) {
      base.append("\"").append(name).append("\": ").append(values.at(name)).append("\n");
      list.append(list.empty() ? "\"" : " \"").append(name).append("\"");
    }
    const std::string input = '(' + list + ')' + parameters;
    return plain.with("Signature-Input", label + '=' + input)
        .with("Signature", label + "=:" + seal(base + "\"@signature-params\": " + input) + ':');
  }
  [[nodiscard]] Kind kind(const Request& sent) const { return sent.verdict(verifier).kind; }

  const Apps apps{{"test-shared-secret", {{std::string("base64:") + key}}}};
  const Verifier verifier{{.scheme = Scheme::rfc9421}, apps};
  const Signer signer{{.scheme = Scheme::rfc9421, .app = "test-shared-secret"},
                      std::string("base64:") + key};
  Request request{"POST",
                  "/foo?param=Value&Pet=dog",
                  {{"Host", "example.com"}, {"Content-Digest", sha512}},
                  hello};
  std::map<std::string, std::string> values{
      {"@method", "POST"},
      {"@authority", "example.com"},
      {"@path", "/foo"},
      {"@query", "?param=Value&Pet=dog"},
      {"@request-target", "/foo?param=Value&Pet=dog"},
      {"@target-uri", "https://example.com/foo?param=Value&Pet=dog"},
      {"content-digest", sha512}};
};

TEST_F(Rfc9421, BuildsTheBaseOfTheExampleInAppendixB) {
  const std::vector<Field> headers{{"Date", "Tue, 20 Apr 2021 02:07:55 GMT"},
                                   {"Content-Type", "application/json"}};
  const detail::SignatureBase base = detail::signature_base(
      {.headers = headers}, {"https", "example.com"},
      Components{"date", "@authority", "content-type"},
      R"(("date" "@authority" "content-type");created=1618884473;keyid="test-shared-secret")");
  EXPECT_EQ(seal(base.text), "pxcQw6G3AjtMBQjwo8XzkZf/bws5LelbaMk5rGIGtE8=");
}

TEST_F(Rfc9421, SignsAndVerifiesAKnownRequest) {
  Request sent = request.signed_by(signer, {1618884473s, "0123456789abcdef"});
  EXPECT_EQ(sent["Signature"], "sig1=:W0jFIEu4wT+8UQ1nsGVcqakzdvDoogpFctBpKiLd6Dg=:");
  const Verdict verdict = sent.verdict(verifier, 1618884473s);
  EXPECT_EQ(verdict.kind, Kind::valid);
  EXPECT_EQ(verdict.app, "test-shared-secret");
  EXPECT_EQ(verdict.once, "0123456789abcdef");
}

TEST_F(Rfc9421, RequiresEachComponent) {
  EXPECT_EQ(kind(sign(request, required)), Kind::valid);
  for (const std::string& left_out : required) {
    Components fewer = required;
    std::erase(fewer, left_out);
    const Verdict verdict = sign(request, fewer).verdict(verifier);
    EXPECT_EQ(verdict.kind, Kind::malformed);
    EXPECT_THAT(verdict.detail, HasSubstr("does not cover " + left_out));
  }
}

TEST_F(Rfc9421, TakesComponentsThatCoverTheSame) {
  EXPECT_EQ(kind(sign(request, {"@method", "@target-uri", "content-digest"})), Kind::valid);
  EXPECT_EQ(kind(sign(request, {"@method", "@authority", "@request-target", "content-digest"})),
            Kind::valid);
  EXPECT_EQ(kind(sign(request, {"@method", "@request-target", "content-digest"})), Kind::malformed);
}

TEST_F(Rfc9421, NeitherAQueryNorABodyCanBeAddedOrRemoved) {
  Request bare =
      sign({"POST", "/foo", {{"Host", "example.com"}}}, {"@method", "@authority", "@path"});
  EXPECT_EQ(kind(bare), Kind::valid);
  bare.target += "?a=1";
  EXPECT_EQ(kind(bare), Kind::malformed);
  bare.target = "/foo";
  bare.body = hello;
  EXPECT_EQ(kind(bare.with("Content-Digest", hello_digest)), Kind::malformed);

  Request full = sign(request, required);
  full.target = "/foo";
  EXPECT_EQ(kind(full), Kind::mismatch);
  full.target = request.target;
  full.body.clear();
  EXPECT_EQ(kind(full), Kind::mismatch);
}

TEST_F(Rfc9421, ChecksItsParameters) {
  for (const std::string& parameters :
       Components{R"(;keyid="test-shared-secret";nonce="n")", R"(;created=1700000000;nonce="n")",
                  R"(;created=1700000000;keyid="test-shared-secret")",
                  R"(;created=1700000000;keyid="test-shared-secret";nonce="")",
                  R"(;created="1700000000";keyid="test-shared-secret";nonce="n")",
                  usual + R"(;alg="ed25519")", usual + R"(;nonce="m")", usual + ";expires=soon"}) {
    EXPECT_EQ(kind(sign(request, required, parameters)), Kind::malformed) << parameters;
  }
  const Request expiring = sign(request, required, usual + R"(;tag="x";expires=1700000010)");
  EXPECT_EQ(expiring.verdict(verifier, now + 10s).kind, Kind::valid);
  EXPECT_EQ(expiring.verdict(verifier, now + 10s + 1ns).kind, Kind::stale);
  EXPECT_EQ(
      sign(request, required, usual + ";expires=1800000000").verdict(verifier, now + 61s).kind,
      Kind::stale);
}

TEST_F(Rfc9421, RefusesComponentsThatAreRepeatedAbsentOrUnknown) {
  for (const char* name : {"@method", "x-absent", "@status", "@signature-params", "Host"}) {
    Components more = required;
    more.emplace_back(name);
    values.emplace(name, "example.com");
    EXPECT_EQ(kind(sign(request, more)), Kind::malformed) << name;
  }
}

TEST_F(Rfc9421, AMethodOverrideMustBeCovered) {
  for (const char* name : {"X-HTTP-Method-Override", "x_method_override"}) {
    EXPECT_EQ(kind(sign(request, required).with(name, "DELETE")), Kind::unsigned_content);
    EXPECT_EQ(kind(request.with(name, "DELETE").signed_by(signer)), Kind::valid);
  }
}

TEST_F(Rfc9421, JoinsTheLinesOfACoveredHeader) {
  values["x-list"] = "a, b";
  Components more = required;
  more.emplace_back("x-list");
  const Request sent = sign(request.with("X-List", " a ").with("x-list", "b"), more);
  EXPECT_EQ(kind(sent), Kind::valid);
  EXPECT_EQ(kind(sent.with("X-List", "c")), Kind::mismatch);
}

TEST_F(Rfc9421, FindsItsSignatureAmongOthers) {
  const std::string foreign = R"(;created=1700000000;keyid="gateway";nonce="m")";
  Request sent = sign(sign(request, {"@method"}, usual, "x"), required, foreign, "y");
  EXPECT_EQ(kind(sent), Kind::unknown_app);
  EXPECT_EQ(kind(sign(sent, required)), Kind::valid);
  for (const char* label : {"b", "c", "d", "e", "f", "g"})
    sent = sign(sent, required, usual, label);
  EXPECT_EQ(kind(sent), Kind::valid);
  EXPECT_EQ(kind(sign(sent, required)), Kind::malformed);
}

TEST_F(Rfc9421, RefusesTwoSignaturesThatCouldEachPassAlone) {
  const std::string other = R"(;created=1700000000;keyid="test-shared-secret";nonce="m")";
  EXPECT_EQ(kind(sign(sign(request, required), required, other, "b")), Kind::malformed);
}

TEST_F(Rfc9421, ReadsTheAuthorityFromHostUnderEitherScheme) {
  Request sent = sign(request, required);
  for (const char* host : {"EXAMPLE.com", "example.com:443", "example.com:80"}) {
    sent["Host"] = host;
    EXPECT_EQ(kind(sent), Kind::valid) << host;
  }
  sent["Host"] = "example.com:8080";
  EXPECT_THAT(sent.with("X-Forwarded-Host", "example.com").verdict(verifier).detail,
              HasSubstr("authority example.com:8080"));
  EXPECT_EQ(kind(sent.without("Host")), Kind::malformed);
  values["@target-uri"].erase(4, 1);
  EXPECT_EQ(kind(sign(request, {"@method", "@target-uri", "content-digest"})), Kind::valid);
}

TEST_F(Rfc9421, AnOriginTakesThePlaceOfHost) {
  const auto at = [&](const char* origin) {
    return Verifier({.scheme = Scheme::rfc9421, .origin = origin}, apps);
  };
  Request sent = sign(request, {"@method", "@target-uri", "content-digest"});
  EXPECT_EQ(sent.verdict(at("https://staging.example.com")).kind, Kind::mismatch);
  EXPECT_EQ(sent.verdict(at("http://example.com")).kind, Kind::mismatch);
  sent["Host"] = "127.0.0.1:8080";
  EXPECT_EQ(sent.verdict(at("https://Example.com:443/")).kind, Kind::valid);
}

TEST_F(Rfc9421, SignsAWholeUrlAndQuotesTheNonce) {
  Request sent =
      Request{"GET", "https://example.com:443?a=%20"}.signed_by(signer, {now, R"(a"b\)"});
  sent.target = "/?a=%20";
  EXPECT_EQ(sent.with("Host", "example.com").verdict(verifier).once, R"(a"b\)");
  EXPECT_THROW((void)Request().signed_by(signer), std::invalid_argument);
}

TEST_F(Rfc9421, SignsTheCanonicalSpacingOfItsInput) {
  Request sent = sign(request, required);
  std::string& input = sent["Signature-Input"];
  input.insert(input.find(';') + 1, " ").insert(input.find(')'), " ").insert(input.find(' '), " ");
  sent["Signature"].erase(sent["Signature"].size() - 2, 1);
  EXPECT_EQ(kind(sent), Kind::valid);
}

TEST(ContentDigest, EveryKnownAlgorithmMustMatchAndOneMustBeThere) {
  using detail::check_content_digest;
  EXPECT_EQ(detail::content_digest_of(hello), hello_digest);
  EXPECT_FALSE(check_content_digest("md5=:AAAA:, " + hello_digest + "," + sha512, hello));
  EXPECT_EQ(check_content_digest(hello_digest + ", sha-512=:AAAA:", hello)->kind, Kind::mismatch);
  EXPECT_EQ(check_content_digest(hello_digest, std::string(hello) + '\n')->kind, Kind::mismatch);
  EXPECT_EQ(check_content_digest("sha-256", hello)->kind, Kind::mismatch);
  EXPECT_EQ(check_content_digest("md5=:AAAA:", hello)->kind, Kind::malformed);
  EXPECT_EQ(check_content_digest(hello_digest + ",", hello)->kind, Kind::malformed);
}

TEST(StructuredField, ParsesEachKindOfItem) {
  const auto parsed = structured::parse_dictionary(
      R"(a, b=?0;c, d=( -1.5  t/x:y;p=?1 @1 %"z" :AA==: );q="\"",	*e=())");
  ASSERT_TRUE(parsed);
  ASSERT_EQ(parsed->size(), 4);
  EXPECT_EQ(structured::serialize_list(parsed->at(2)), R"((-1.5 t/x:y;p @1 %"z" :AA==:);q="\"")");
  EXPECT_EQ(parsed->at(2).parameters.at(0).value.string(), "\"");
}

TEST(StructuredField, RefusesWhatIsMalformedRepeatedOrLong) {
  std::string list = "a=(";
  for (int i = 0; i < 64; ++i) list += "1 ";
  EXPECT_TRUE(structured::parse_dictionary(list + ")"));
  for (const std::string& text :
       Components{"A=1", "1=1", "a=", "a=1,", "a=1 b=2", "a=1, a=2", "a;p;p", "a=(1",
                  R"(a=("x""y"))", R"(a="x)", R"(a="\n")", "a=\"é\"", "a=:A A:", "a=?2", "a=1.",
                  "a=1.2345", "a=1234567890123456", "a=((1))", list + "1)"}) {
    EXPECT_FALSE(structured::parse_dictionary(text)) << text;
  }
}

}  // namespace
}  // namespace sluice::test
