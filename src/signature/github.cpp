// GitHub's webhooks sign the body alone.
#include "signature/format.hpp"
#include "text/sha256.hpp"

namespace sluice::detail {
namespace {

constexpr const char* signature_header = "X-Hub-Signature-256";

class GitHub final : public Format {
 public:
  [[nodiscard]] std::vector<Proof> read(const Call& call) const override {
    ProofReader reader(call);
    reader.body();
    reader.proof.seals.emplace_back(reader.header(signature_header, max_signature_header_bytes));
    return reader.finish();
  }

  [[nodiscard]] std::string seal(const SigningKey& key, const SignedText& text) const override {
    return "sha256=" + encode_hex(key.hmac.of({text.body}));
  }

  /// Not `X-GitHub-Delivery`, which anybody could change.
  [[nodiscard]] std::string once(const Proof& proof) const override {
    return encode_hex(bytes_of(Sha256().add(proof.text.body).finish()));
  }

  [[nodiscard]] std::vector<SignedHeader> sign(const Call& call, const Stamp&,
                                               const SigningKey& key) const override {
    return {{signature_header, seal(key, {.body = body_of(call)})}};
  }
};

}  // namespace

std::unique_ptr<const Format> github_format() { return std::make_unique<GitHub>(); }

}  // namespace sluice::detail
