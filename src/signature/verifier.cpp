#include "signature/verifier.hpp"

#include <algorithm>
#include <chrono>
#include <map>
#include <span>
#include <vector>

#include <fmt/format.h>
#include <sluice/error.hpp>

#include "key/random_id.hpp"
#include "signature/format.hpp"
#include "signature/settings.hpp"
#include "store/file/nonce_watch.hpp"
#include "text/duration.hpp"

namespace sluice::detail {
namespace {

using namespace std::chrono_literals;
using Kind = Verdict::Kind;

/// How far the clocks of nodes that share a store may differ.
constexpr Duration clock_margin = 5s;

std::vector<SigningKey> keys_of(const std::string& name, const App& app, Scheme scheme) {
  std::vector<SigningKey> keys;
  for (const std::string& secret : app.secrets) {
    try {
      keys.emplace_back(key_bytes(secret, scheme));
    } catch (const ConfigError& error) {
      throw ConfigError("app",
                        fmt::format("apps.{}.secrets[{}] {}", name, keys.size(), error.problem()));
    }
  }
  return keys;
}

void require_apps(const Signature& signature, const Apps& apps) {
  if (signature.app.empty() && is_webhook(*signature.scheme)) {
    throw ConfigError("app", "is required for webhooks; name the entry of apps that sends them");
  }
  try {
    validate(apps);
  } catch (const ConfigError& error) {
    throw ConfigError("app", error.what());
  }
  if (signature.stored_secrets) return;
  constexpr std::string_view remedy = "add apps: { NAME: { secrets: [{ env: SECRET }] } }";
  if (!signature.app.empty() && !apps.contains(signature.app)) {
    throw ConfigError("app",
                      fmt::format("is not one of the apps; name one of them, or {}", remedy));
  }
  if (apps.empty()) throw ConfigError("scheme", fmt::format("has no app to admit; {}", remedy));
}

}  // namespace

class Verifier::Impl {
 public:
  Impl(const Signature& signature, const Apps& apps, NonceWatch* watch)
      : redelivers(is_webhook(*signature.scheme)),
        max_age(signature.max_age.value_or(redelivers ? 5min : 1min)),
        uses_stored_secrets(signature.stored_secrets),
        format_(format_of(signature)),
        watch_(watch),
        only_app_(signature.app),
        keep_(redelivers ? signature.keep.value_or(std::chrono::days(3)) : 0s) {
    for (const auto& [name, app] : apps) {
      if (!only_app_.empty() && name != only_app_) continue;
      keys_.emplace(name, keys_of(name, app, *signature.scheme));
      most_keys_ = std::max(most_keys_, app.secrets.size());
    }
  }

  [[nodiscard]] Verdict verify(const Call& call, Duration wall,
                               std::optional<std::string_view> stored_secret) const {
    std::optional<Verdict> best;
    for (const Proof& proof : format_->read(call)) {
      Verdict verdict = judge(proof, wall, stored_secret);
      if (!best || best->kind != Kind::valid) {
        // The later kinds are those of proofs that came further.
        if (!best || verdict.kind == Kind::valid || verdict.kind > best->kind) {
          best = std::move(verdict);
        }
      } else if (verdict.kind == Kind::valid) {
        // Only one nonce is spent, so the request could come again with the other signature alone.
        if (verdict.app != best->app || verdict.once != best->once) {
          return {Kind::malformed, best->app, "two valid signatures differ in keyid or nonce"};
        }
        best->keep = std::max(best->keep, verdict.keep);
      }
    }
    return std::move(best).value();
  }

  const bool redelivers;
  const Duration max_age;
  const bool uses_stored_secrets;

 private:
  [[nodiscard]] Verdict judge(const Proof& proof, Duration wall,
                              std::optional<std::string_view> stored_secret) const {
    const std::string& app = redelivers ? only_app_ : proof.app;
    if (proof.flaw) return {proof.flaw->kind, app, proof.flaw->detail};
    if (std::string why = staleness(proof, wall); !why.empty()) return {Kind::stale, app, why};

    const bool admitted = only_app_.empty() || app == only_app_;
    std::span<const SigningKey> keys;
    std::optional<SigningKey> stored;
    if (const auto found = keys_.find(app); found != keys_.end()) {
      keys = found->second;
    } else if (uses_stored_secrets && admitted) {
      if (!stored_secret) return {Kind::needs_secret, app};
      if (!stored_secret->empty()) keys = {&stored.emplace(std::string(*stored_secret)), 1};
    }

    const bool sealed = is_sealed(proof, keys);
    if (keys.empty()) {
      return {Kind::unknown_app, app,
              admitted ? "no app has this name" : "the policy admits another app only"};
    }
    if (!sealed) return {Kind::mismatch, app, "no secret gives this signature" + proof.hint};
    if (watch_ != nullptr && proof.signed_at) {
      if (watch_->may_be_lost(to_micros(*proof.signed_at), to_micros(max_age)))
        return {Kind::stale, app, "it may have been used before Sluice last stopped uncleanly"};
      watch_->accept(to_micros(*proof.signed_at));
    }
    const Duration fresh_for =
        proof.signed_at ? *proof.signed_at + max_age - wall + clock_margin : 0s;
    return {.kind = Kind::valid,
            .app = app,
            .once = format_->once(proof),
            .keep = std::max(keep_, fresh_for),
            .fresh_until = proof.signed_at ? *proof.signed_at + max_age : Duration::max()};
  }

  /// Empty if the proof is fresh.
  [[nodiscard]] std::string staleness(const Proof& proof, Duration wall) const {
    if (proof.expires && wall > *proof.expires) return "the signature has expired";
    const Duration age = wall - proof.signed_at.value_or(wall);
    if (abs(age) <= max_age) return {};
    return fmt::format("the timestamp is {}s {} this clock, and max_age is {}",
                       ceil<std::chrono::seconds>(abs(age)).count(),
                       age > 0s ? "behind" : "ahead of", format_duration(max_age));
  }

  /// Does the same work for every app, known or not, and whichever key fits.
  [[nodiscard]] bool is_sealed(const Proof& proof, std::span<const SigningKey> keys) const {
    bool sealed = false;
    for (std::size_t i = 0; i < most_keys_; ++i) {
      const bool real = i < keys.size();
      const std::string right = format_->seal(real ? keys[i] : decoy_, proof.text);
      for (const std::string& seal : proof.seals) {
        sealed |= equals_in_constant_time(right, seal) && real;
      }
    }
    return sealed;
  }

  std::unique_ptr<const Format> format_;
  NonceWatch* watch_;
  std::string only_app_;
  Duration keep_;
  std::map<std::string, std::vector<SigningKey>> keys_;
  std::size_t most_keys_ = 1;
  SigningKey decoy_{random_id()};
};

Verifier::Verifier(const Signature& signature, const Apps& apps, NonceWatch* watch) {
  validate_fields(signature);
  require_apps(signature, apps);
  impl_ = std::make_shared<const Impl>(signature, apps, watch);
}

Duration Verifier::max_age() const { return impl_->max_age; }

bool Verifier::redelivers() const { return impl_->redelivers; }

bool Verifier::uses_stored_secrets() const { return impl_->uses_stored_secrets; }

Verdict Verifier::verify(const Call& call, Duration wall,
                         std::optional<std::string_view> stored_secret) const {
  return impl_->verify(call, wall, stored_secret);
}

}  // namespace sluice::detail
