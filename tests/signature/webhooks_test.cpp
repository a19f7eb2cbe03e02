#include <gtest/gtest.h>

#include "signature/requests.hpp"

namespace sluice::test {
namespace {

struct Sender {
  explicit Sender(Scheme scheme, const std::string& secret = "whsec_c2VjcmV0")
      : signer({.scheme = scheme}, secret),
        verifier({.scheme = scheme, .app = "sender"}, {{"sender", {{secret}}}}) {}

  [[nodiscard]] Request deliver(const std::string& body,
                                const Stamp& stamp = {now, "msg_1"}) const {
    return Request{.body = body}.signed_by(signer, stamp);
  }
  [[nodiscard]] std::string once(const std::string& body,
                                 const Stamp& stamp = {now, "msg_1"}) const {
    const Verdict verdict = deliver(body, stamp).verdict(verifier, *stamp.time);
    EXPECT_EQ(verdict.kind, Kind::valid);
    return verdict.once;
  }

  Signer signer;
  Verifier verifier;
};

TEST(Webhooks, ARedeliveryIsTheSameEventForThreeDays) {
  for (const Scheme scheme : {Scheme::standard_webhooks, Scheme::github, Scheme::stripe}) {
    const Sender sender(scheme);
    EXPECT_TRUE(sender.verifier.redelivers());
    EXPECT_EQ(sender.once("{}"), sender.once("{}", {now + 5h, "msg_1"}));
    EXPECT_EQ(sender.once("{}"), Sender(scheme, "whsec_cm90YXRlZA==").once("{}"));
    EXPECT_NE(sender.once("{}"), sender.once("[]", {now, "msg_2"}));
    const Verdict verdict = sender.deliver("{}").verdict(sender.verifier);
    EXPECT_EQ(verdict.keep, 72h);
    EXPECT_EQ(verdict.app, "sender");
  }
}

TEST(Webhooks, AShortKeepStillOutlastsTheTimestamp) {
  const auto keep = [](Scheme scheme) {
    const Verifier verifier({.scheme = scheme, .app = "a", .keep = 1min},
                            {{"a", {{"whsec_c2VjcmV0"}}}});
    return Sender(scheme).deliver("{}").verdict(verifier).keep;
  };
  EXPECT_EQ(keep(Scheme::stripe), 5min + 5s);
  EXPECT_EQ(keep(Scheme::github), 1min);
}

TEST(GitHub, MatchesTheExampleInItsDocumentation) {
  const Sender github(Scheme::github, "It's a Secret to Everybody");
  EXPECT_EQ(github.deliver("Hello, World!")["X-Hub-Signature-256"],
            "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17");
}

TEST(GitHub, AnotherDeliveryHeaderDoesNotMakeAnotherEvent) {
  const Sender github(Scheme::github);
  EXPECT_EQ(github.deliver("{}").with("X-GitHub-Delivery", "2").verdict(github.verifier).once,
            github.once("{}"));
}

TEST(Stripe, AnEventIsItsIdWhileOtherFieldsChange) {
  const Sender stripe(Scheme::stripe);
  const std::string first =
      stripe.once(R"({"data":{"id":"evt_0"},"id":"evt_1","pending_webhooks":2})");
  EXPECT_EQ(first, stripe.once(R"({"data":{"id":"evt_0"},"id":"evt_1","pending_webhooks":1})"));
  EXPECT_NE(first, stripe.once(R"({"data":{"id":"evt_0"},"id":"evt_2","pending_webhooks":2})"));
  EXPECT_NE(stripe.once(R"({"id":"order_1","paid":false})"),
            stripe.once(R"({"id":"order_1","paid":true})"));
}

TEST(Stripe, TakesAnyV1SignatureAndOneTimestamp) {
  const Sender stripe(Scheme::stripe);
  Request request = stripe.deliver("{}");
  std::string& header = request["Stripe-Signature"];
  const std::string right = header.substr(header.rfind('=') + 1);
  for (const auto& [text, kind] : {std::pair("t=1700000000,v1=00,v0=00,v1=", Kind::valid),
                                   {"t=1700000000,v1=00,v0=", Kind::mismatch},
                                   {"t=1700000000,v0=", Kind::malformed},
                                   {"t=1,t=1700000000,v1=", Kind::malformed},
                                   {"v1=", Kind::malformed}}) {
    header = text + right;
    EXPECT_EQ(request.verdict(stripe.verifier).kind, kind) << text;
  }
}

TEST(StandardWebhooks, AnEventIsItsIdEvenIfAnotherHasTheSameBody) {
  const Sender sender(Scheme::standard_webhooks);
  EXPECT_NE(sender.once("{}"), sender.once("{}", {now, "msg_2"}));
}

TEST(StandardWebhooks, TakesAnyV1SignatureAndASecretWithoutItsPrefix) {
  const Sender sender(Scheme::standard_webhooks);
  Request request = Sender(Scheme::standard_webhooks, "c2VjcmV0").deliver("{}");
  request["webhook-signature"] = "v1a,AAAA v1,AAAA " + request["webhook-signature"] + " v1,BBBB";
  EXPECT_EQ(request.verdict(sender.verifier).kind, Kind::valid);
}

TEST(StandardWebhooks, TheSignedTextCannotBeDividedElsewhere) {
  const Sender sender(Scheme::standard_webhooks);
  Request request = sender.deliver("x.1700000000.{}");
  request["webhook-id"] = "msg_1.1700000000.x";
  request.body = "{}";
  EXPECT_EQ(request.verdict(sender.verifier).kind, Kind::malformed);
}

}  // namespace
}  // namespace sluice::test
