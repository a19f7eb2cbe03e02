// Standard Webhooks sign "ID.TIMESTAMP.BODY". Only the symmetric signatures, "v1", are read.
#include <fmt/format.h>

#include "signature/format.hpp"
#include "text/ascii.hpp"
#include "text/base64.hpp"

namespace sluice::detail {
namespace {

constexpr const char* id_header = "webhook-id";
constexpr const char* timestamp_header = "webhook-timestamp";
constexpr const char* webhook_signature_header = "webhook-signature";
constexpr std::chrono::seconds webhook_unit(1);

std::string head_of(std::string_view id, std::string_view time) {
  return fmt::format("{}.{}.", id, time);
}

class StandardWebhooks final : public Format {
 public:
  [[nodiscard]] std::vector<Proof> read(const Call& call) const override {
    ProofReader reader(call);
    reader.body();
    Proof& proof = reader.proof;
    proof.nonce = reader.header(id_header, max_nonce_bytes);
    // Or the signed text could be divided in another place, to give a new id.
    if (proof.nonce.find('.') != std::string::npos) reader.fail({"webhook-id has a full stop"});
    const std::string_view time = reader.header(timestamp_header, max_nonce_bytes);
    reader.timestamp(time, webhook_unit);
    proof.text.head = head_of(proof.nonce, time);

    std::string_view list = reader.header(webhook_signature_header, max_signature_header_bytes);
    while (!list.empty()) {
      const std::string_view item = take_until(list, ' ');
      if (item.starts_with("v1,")) proof.seals.emplace_back(item);
    }
    if (proof.seals.empty()) reader.fail({"webhook-signature has no v1 signature"});
    return reader.finish();
  }

  [[nodiscard]] std::string seal(const SigningKey& key, const SignedText& text) const override {
    return "v1," + encode_base64(key.hmac.of({text.head, text.body}));
  }

  [[nodiscard]] std::vector<SignedHeader> sign(const Call& call, const Stamp& stamp,
                                               const SigningKey& key) const override {
    const std::string time = format_time(*stamp.time, webhook_unit);
    return {{id_header, stamp.nonce},
            {timestamp_header, time},
            {webhook_signature_header, seal(key, {head_of(stamp.nonce, time), body_of(call)})}};
  }
};

}  // namespace

std::unique_ptr<const Format> standard_webhooks_format() {
  return std::make_unique<StandardWebhooks>();
}

}  // namespace sluice::detail
