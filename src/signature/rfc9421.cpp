// HTTP Message Signatures, with HMAC-SHA256.
#include <algorithm>
#include <stdexcept>

#include <fmt/format.h>

#include "key/form.hpp"
#include "key/headers.hpp"
#include "rules/method.hpp"
#include "signature/content_digest.hpp"
#include "signature/format.hpp"
#include "signature/signature_base.hpp"
#include "signature/structured_field.hpp"
#include "text/base64.hpp"
#include "text/printable.hpp"

namespace sluice::detail {
namespace {

using Components = std::vector<std::string>;
using structured::Member;

constexpr std::chrono::seconds unit(1);
constexpr std::size_t max_signatures = 8;
constexpr const char* digest_component = "content-digest";
constexpr const char* no_host = "the request has no Host, or two";

bool covers(const Components& components, std::string_view name) {
  return std::ranges::find(components, name) != components.end();
}

bool overrides_method(const Field& header) {
  return method_overrides({.headers = {&header, 1}}, 0).named != 0;
}

/// The call's request, with the call's own headers if it has any.
HttpRequest request_of(const Call& call) {
  HttpRequest request = *call.http;
  request.headers = headers_of(call);
  return request;
}

std::optional<Flaw> read_parameters(const Member& input, Proof& proof) {
  const auto value_of = [&](std::string_view key) {
    const structured::Parameter* parameter = structured::find(input.parameters, key);
    return parameter == nullptr ? structured::Value() : parameter->value;
  };
  std::string app = value_of("keyid").string().value_or("");
  if (app.empty() || app.size() > max_app_bytes) return Flaw{"keyid is missing or too long"};
  proof.app = std::move(app);
  proof.nonce = value_of("nonce").string().value_or("");
  if (proof.nonce.empty() || proof.nonce.size() > max_nonce_bytes) {
    return Flaw{"nonce is missing or too long"};
  }
  proof.signed_at = parse_time(value_of("created").text, unit);
  if (!proof.signed_at) return Flaw{"created is missing or not a whole number"};
  if (const std::string_view expires = value_of("expires").text; !expires.empty()) {
    proof.expires = parse_time(expires, unit);
    if (!proof.expires) return Flaw{"expires is not a whole number"};
  }
  if (const auto alg = value_of("alg"); !alg.text.empty() && alg.string() != "hmac-sha256") {
    return Flaw{"alg is not hmac-sha256"};
  }
  return std::nullopt;
}

std::optional<Flaw> read_components(const Member& input, Components& components) {
  if (!input.list) return Flaw{"Signature-Input has no list of components"};
  for (const structured::Item& item : *input.list) {
    std::string name = item.value.string().value_or("");
    if (!is_http_token(name.substr(name.starts_with('@') ? 1 : 0)) || name != lower_case(name)) {
      return Flaw{"a component is not a name in lower case and in quotes"};
    }
    if (!item.parameters.empty()) return Flaw{"components with parameters are not supported"};
    if (covers(components, name)) return Flaw{"a component is listed twice"};
    components.push_back(std::move(name));
  }
  return std::nullopt;
}

std::optional<Flaw> check_coverage(const Components& components, const HttpRequest& request) {
  const auto lacks = [](std::string_view name, Verdict::Kind kind = Verdict::Kind::malformed) {
    return Flaw{fmt::format("the signature does not cover {}", name), kind};
  };
  const bool uri = covers(components, "@target-uri");
  const bool target = uri || covers(components, "@request-target");
  if (!covers(components, "@method")) return lacks("@method");
  if (!uri && !covers(components, "@authority")) return lacks("@authority");
  if (!target && !covers(components, "@path")) return lacks("@path");
  if (!target && !query_of(request.target).empty() && !covers(components, "@query")) {
    return lacks("@query");
  }
  if (!request.body.empty() && !covers(components, digest_component))
    return lacks(digest_component);
  for (const Field& header : request.headers) {
    if (overrides_method(header) && !covers(components, lower_case(header.name))) {
      return lacks(header.name, Verdict::Kind::unsigned_content);
    }
  }
  return std::nullopt;
}

/// Reads the signatures of one request.
class MessageReader {
 public:
  MessageReader(const HttpRequest& request, std::string_view origin)
      : request_(request), origins_(origins_of(request, origin)) {}

  std::vector<Proof> read() && {
    const auto refused = [](const char* why) { return std::vector<Proof>{{.flaw = Flaw{why}}}; };
    const std::string input_text = header("Signature-Input");
    const std::string seal_text = header("Signature");
    if (input_text.empty() || seal_text.empty()) {
      return refused("the Signature-Input or Signature header is missing");
    }
    if (std::max(input_text.size(), seal_text.size()) > max_signature_header_bytes) {
      return refused("the Signature-Input or Signature header is too long");
    }
    const auto inputs = structured::parse_dictionary(input_text);
    const auto seals = structured::parse_dictionary(seal_text);
    if (!inputs || !seals) return refused("Signature-Input or Signature is not a dictionary");
    if (inputs->size() > max_signatures) return refused("the request has too many signatures");
    if (origins_.empty()) return refused(no_host);
    for (const Member& input : *inputs) {
      Proof proof;
      proof.flaw = add_proofs(input, structured::find(*seals, input.key), proof);
      if (proof.flaw) proofs_.push_back(std::move(proof));
    }
    return std::move(proofs_);
  }

 private:
  [[nodiscard]] std::string header(std::string_view name) const {
    return structured::joined(request_.headers, name).value_or("");
  }

  /// Adds one for each origin that gives another signature base.
  std::optional<Flaw> add_proofs(const Member& input, const Member* seal, Proof& proof) {
    Components components;
    if (auto flaw = read_parameters(input, proof)) return flaw;
    if (auto flaw = read_components(input, components)) return flaw;
    if (auto flaw = check_coverage(components, request_)) return flaw;
    const std::optional<std::string> base64 = seal == nullptr ? std::nullopt : seal->value.base64();
    if (!base64) return Flaw{"Signature has no bytes under a label of Signature-Input"};
    proof.seals = {*base64};
    // Also without a body, which may have been taken away.
    if (covers(components, digest_component) && digest_flaw()) return digest_flaw();

    const std::string parameters = structured::serialize_list(input);
    for (const Origin& origin : origins_) {
      SignatureBase base = signature_base(request_, origin, components, parameters);
      if (base.missing) return Flaw{fmt::format("the request has no {:.64}", *base.missing)};
      if (base.text == proof.text.head) break;
      proof.text.head = std::move(base.text);
      proof.hint = ", with the authority " + printable(origin.authority.substr(0, 128));
      proofs_.push_back(proof);
    }
    return std::nullopt;
  }

  /// Hashes the body once, however many signatures cover it.
  const std::optional<Flaw>& digest_flaw() {
    if (!std::exchange(digest_checked_, true)) {
      digest_flaw_ = check_content_digest(header(digest_component), request_.body);
    }
    return digest_flaw_;
  }

  HttpRequest request_;
  std::vector<Origin> origins_;
  std::vector<Proof> proofs_;
  bool digest_checked_ = false;
  std::optional<Flaw> digest_flaw_;
};

/// All that is required, and the headers that say how to read the body.
Components components_to_sign(const HttpRequest& request) {
  Components components{"@method", "@authority", "@path", "@query"};
  for (const Field& header : request.headers) {
    std::string name = lower_case(header.name);
    const bool wanted = name == digest_component || name == "content-type" ||
                        name == "content-encoding" || overrides_method(header);
    if (wanted && !covers(components, name)) components.push_back(std::move(name));
  }
  return components;
}

class Rfc9421 final : public Format {
 public:
  explicit Rfc9421(const Signature& signature) : app_(signature.app), origin_(signature.origin) {}

  [[nodiscard]] std::vector<Proof> read(const Call& call) const override {
    if (call.http == nullptr) return {{.flaw = lacks_request()}};
    return MessageReader(request_of(call), origin_).read();
  }

  [[nodiscard]] std::string seal(const SigningKey& key, const SignedText& text) const override {
    return encode_base64(key.hmac.of({text.head}));
  }

  [[nodiscard]] std::vector<SignedHeader> sign(const Call& call, const Stamp& stamp,
                                               const SigningKey& key) const override {
    if (call.http == nullptr) throw std::invalid_argument(lacks_request().detail);
    HttpRequest request = request_of(call);
    const std::vector<Origin> origins = origins_of(request, origin_);
    if (origins.empty()) throw std::invalid_argument(no_host);

    std::vector<SignedHeader> added;
    std::vector<Field> headers(request.headers.begin(), request.headers.end());
    std::string digest;
    if (!request.body.empty() && !structured::joined(headers, digest_component)) {
      digest = content_digest_of(request.body);
      added.push_back({"Content-Digest", digest});
      headers.push_back({digest_component, digest});
    }
    request.headers = headers;

    const Components components = components_to_sign(request);
    const std::string parameters = fmt::format(
        R"(("{}");created={};keyid={};alg="hmac-sha256";nonce={})", fmt::join(components, R"(" ")"),
        format_time(*stamp.time, unit), structured::quote(app_), structured::quote(stamp.nonce));
    const SignedText text{signature_base(request, origins[0], components, parameters).text};
    added.push_back({"Signature-Input", "sig1=" + parameters});
    added.push_back({"Signature", "sig1=:" + seal(key, text) + ':'});
    return added;
  }

 private:
  std::string app_;
  std::string origin_;
};

}  // namespace

std::unique_ptr<const Format> rfc9421_format(const Signature& signature) {
  return std::make_unique<Rfc9421>(signature);
}

}  // namespace sluice::detail
