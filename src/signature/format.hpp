#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sluice/signer.hpp>

#include "signature/verifier.hpp"
#include "text/hmac.hpp"

// What sets the schemes apart. Apps, secrets and time are the verifier's business.
namespace sluice::detail {

inline constexpr std::size_t max_app_bytes = 128;
inline constexpr std::size_t max_nonce_bytes = 256;
/// Of a header that holds signatures or digests.
inline constexpr std::size_t max_signature_header_bytes = 8 << 10;

struct SigningKey {
  explicit SigningKey(std::string raw) : secret(std::move(raw)), hmac("SHA256", secret) {}

  std::string secret;
  Hmac hmac;
};

/// The signed bytes, in pieces so that a body is not copied.
struct SignedText {
  std::string head{};
  std::string_view body{};
  std::string tail{};
};

/// Why a request cannot pass, whatever its signature is. Never quotes much of the request.
struct Flaw {
  std::string detail{};
  Verdict::Kind kind = Verdict::Kind::malformed;
};

/// What a request offers as evidence of its sender. Borrows from the request.
struct Proof {
  /// If set, nothing else but `app` is.
  std::optional<Flaw> flaw{};
  /// Empty if the scheme names none.
  std::string app{};
  std::string nonce{};
  std::optional<Duration> signed_at{};
  std::optional<Duration> expires{};
  SignedText text{};
  /// Any one may be the text's seal.
  std::vector<std::string> seals{};
  /// For the log, if none is.
  std::string hint{};
};

/// How one scheme writes and reads signatures. Thread-safe.
class Format {
 public:
  virtual ~Format() = default;

  /// At least one.
  [[nodiscard]] virtual std::vector<Proof> read(const Call& call) const = 0;
  /// The signature of `text`, spelt as in a header.
  [[nodiscard]] virtual std::string seal(const SigningKey& key, const SignedText& text) const = 0;
  /// `Verdict::once`, for a proof that held.
  [[nodiscard]] virtual std::string once(const Proof& proof) const { return proof.nonce; }
  /// `stamp` is complete. What `read` would find fault with may be signed all the same.
  [[nodiscard]] virtual std::vector<SignedHeader> sign(const Call& call, const Stamp& stamp,
                                                       const SigningKey& key) const = 0;
};

/// For a `signature` that is valid.
[[nodiscard]] std::unique_ptr<const Format> format_of(const Signature& signature);
[[nodiscard]] std::unique_ptr<const Format> rfc9421_format(const Signature& signature);
[[nodiscard]] std::unique_ptr<const Format> sha256_params_format(const Signature& signature);
[[nodiscard]] std::unique_ptr<const Format> standard_webhooks_format();
[[nodiscard]] std::unique_ptr<const Format> github_format();
[[nodiscard]] std::unique_ptr<const Format> stripe_format();

/// Reads the headers that a scheme requires, and keeps the first flaw in `proof`.
class ProofReader {
 public:
  explicit ProofReader(const Call& call) : call_(call) {}

  /// Empty after a flaw.
  std::string_view header(std::string_view name, std::size_t max_bytes);
  /// Sets `proof.signed_at` from a decimal count of `unit` since the Unix epoch.
  void timestamp(std::string_view text, Duration unit);
  /// Sets `proof.text.body` to the request's.
  void body();
  void fail(Flaw flaw);
  [[nodiscard]] std::vector<Proof> finish();

  Proof proof;

 private:
  const Call& call_;
};

/// For a call without `http`.
[[nodiscard]] Flaw lacks_request();
/// Empty for a call without `http`.
[[nodiscard]] std::string_view body_of(const Call& call);

/// From a decimal count of `unit` since the Unix epoch. Times past the year 2200 are all one.
[[nodiscard]] std::optional<Duration> parse_time(std::string_view text, Duration unit);
[[nodiscard]] std::string format_time(Duration time, Duration unit);
/// In lower case.
[[nodiscard]] std::string encode_hex(std::string_view raw);

}  // namespace sluice::detail
