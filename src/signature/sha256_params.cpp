// The scheme of yudao's @ApiSignature: the SHA-256 of the parameters, a JSON body, three headers
// and the secret, with nothing between them.
#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "signature/format.hpp"
#include "signature/servlet_content.hpp"
#include "text/sha256.hpp"

namespace sluice::detail {
namespace {

constexpr std::chrono::milliseconds params_unit(1);
constexpr std::size_t min_nonce_bytes = 10;

class Sha256Params final : public Format {
 public:
  explicit Sha256Params(const Signature& signature)
      : names_(signature.headers), app_(signature.app), allow_unsigned_(signature.allow_unsigned) {}

  [[nodiscard]] std::vector<Proof> read(const Call& call) const override {
    ProofReader reader(call);
    Proof& proof = reader.proof;
    proof.app = reader.header(names_.app, max_app_bytes);
    proof.nonce = reader.header(names_.nonce, max_nonce_bytes);
    const std::string_view time = reader.header(names_.timestamp, max_nonce_bytes);
    proof.seals.emplace_back(reader.header(names_.sign, max_signature_header_bytes));
    reader.timestamp(time, params_unit);
    if (proof.nonce.size() < min_nonce_bytes) reader.fail({"the nonce is under 10 characters"});
    if (blurs(proof.app, names_.app) || blurs(proof.nonce, names_.nonce)) {
      reader.fail({"the app or the nonce holds & or its own header's name and ="});
    }
    if (proof.flaw) return reader.finish();

    ServletContent content = servlet_content(call);
    if (content.flaw &&
        (!allow_unsigned_ || content.flaw->kind != Verdict::Kind::unsigned_content)) {
      reader.fail(*content.flaw);
    }
    proof.text = text_of(std::move(content), proof.app, time, proof.nonce);
    return reader.finish();
  }

  [[nodiscard]] std::string seal(const SigningKey& key, const SignedText& text) const override {
    return encode_hex(
        bytes_of(Sha256().add(text.head).add(text.body).add(text.tail).add(key.secret).finish()));
  }

  [[nodiscard]] std::vector<SignedHeader> sign(const Call& call, const Stamp& stamp,
                                               const SigningKey& key) const override {
    const std::string time = format_time(*stamp.time, params_unit);
    return {{names_.app, app_},
            {names_.timestamp, time},
            {names_.nonce, stamp.nonce},
            {names_.sign, seal(key, text_of(servlet_content(call), app_, time, stamp.nonce))}};
  }

 private:
  /// Without such values, the end of the signed text can be read as three headers in one way only.
  /// With them, content that looks like headers would let one signature pass under a second nonce.
  static bool blurs(std::string_view value, const std::string& name) {
    return value.find('&') != value.npos || value.find(name + '=') != value.npos;
  }

  [[nodiscard]] SignedText text_of(ServletContent content, std::string_view app,
                                   std::string_view time, std::string_view nonce) const {
    std::array<Field, 3> headers{
        {{names_.app, app}, {names_.timestamp, time}, {names_.nonce, nonce}}};
    std::ranges::sort(headers, {}, &Field::name);
    const auto& [a, b, c] = headers;
    return {std::move(content.parameters), content.json,
            fmt::format("{}={}&{}={}&{}={}", a.name, a.value, b.name, b.value, c.name, c.value)};
  }

  SignatureHeaders names_;
  std::string app_;
  bool allow_unsigned_;
};

}  // namespace

std::unique_ptr<const Format> sha256_params_format(const Signature& signature) {
  return std::make_unique<Sha256Params>(signature);
}

}  // namespace sluice::detail
