// Stripe's webhooks sign "TIMESTAMP.BODY", in a header of the form "t=TIMESTAMP,v1=HEX,v1=HEX".
#include "key/json_search.hpp"
#include "signature/format.hpp"
#include "text/ascii.hpp"
#include "text/sha256.hpp"

namespace sluice::detail {
namespace {

constexpr const char* stripe_header = "Stripe-Signature";
constexpr std::chrono::seconds stripe_unit(1);

class Stripe final : public Format {
 public:
  [[nodiscard]] std::vector<Proof> read(const Call& call) const override {
    ProofReader reader(call);
    reader.body();
    Proof& proof = reader.proof;
    std::string_view list = reader.header(stripe_header, max_signature_header_bytes);
    while (!list.empty()) {
      std::string_view value = trim_blanks(take_until(list, ','));
      const std::string_view name = take_until(value, '=');
      if (name == "v1") proof.seals.emplace_back(value);
      if (name != "t") continue;
      if (proof.signed_at) reader.fail({"Stripe-Signature has two timestamps"});
      reader.timestamp(value, stripe_unit);
      proof.text.head = std::string(value) + '.';
    }
    if (!proof.signed_at || proof.seals.empty()) reader.fail({"Stripe-Signature lacks t or v1"});
    return reader.finish();
  }

  [[nodiscard]] std::string seal(const SigningKey& key, const SignedText& text) const override {
    return encode_hex(key.hmac.of({text.head, text.body}));
  }

  /// The event's id, since `pending_webhooks` in the body changes between deliveries. Other senders
  /// copy this scheme, and their `id` may be that of an order with many events.
  [[nodiscard]] std::string once(const Proof& proof) const override {
    const std::string_view body = proof.text.body;
    Sha256 hash;
    if (const std::string id = find_json_text(body, "id").value_or(""); id.starts_with("evt_")) {
      hash.add_item(id).add_item(find_json_text(body, "type").value_or(""));
    } else {
      hash.add_item(body);
    }
    return encode_hex(bytes_of(hash.finish()));
  }

  [[nodiscard]] std::vector<SignedHeader> sign(const Call& call, const Stamp& stamp,
                                               const SigningKey& key) const override {
    const std::string time = format_time(*stamp.time, stripe_unit);
    return {{stripe_header, "t=" + time + ",v1=" + seal(key, {time + '.', body_of(call)})}};
  }
};

}  // namespace

std::unique_ptr<const Format> stripe_format() { return std::make_unique<Stripe>(); }

}  // namespace sluice::detail
