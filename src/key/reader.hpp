#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/call.hpp>
#include <sluice/limit.hpp>
#include <sluice/metrics.hpp>
#include <sluice/permit.hpp>

#include "key/expression.hpp"
#include "key/field_reading.hpp"
#include "key/key_text.hpp"
#include "key/settings.hpp"

namespace sluice::detail {

/// A `{name}` segment of a pattern and its decoded value.
struct PathValue {
  std::string name{};
  std::string value{};
};

/// What the pattern that matched gives to `route` and `path.NAME`. Empty for a plain call.
struct MatchedPattern {
  std::string_view text{};
  std::span<const PathValue> values{};
};

enum class KeyStatus {
  found,
  /// A field is missing and `on_missing` says to skip the limit.
  skipped,
  /// The call is to be refused; `KeyReader::rejection` says why.
  refused,
  /// `user` needs an answer that the lookup's cache lacks. Ask the lookup, then `set_user`.
  needs_lookup,
};

/// Reads keys from one call, working out the address and the user at most once and only if a key
/// needs them. Borrows both arguments.
class KeyReader {
 public:
  KeyReader(const KeySettings& settings, const Call& call) : settings_(settings), call_(call) {}

  /// If `found`, appends what the call is counted under: readable, safe in a log line or a Redis
  /// key, free of braces, of bounded length, and different for different values. Otherwise `out`
  /// is left as it was. `notes`, if given, gains a sentence on where each field came from.
  KeyStatus append(const KeyExpression& key, OnMissing on_missing, const MatchedPattern& pattern,
                   KeyBuffer& out, std::vector<std::string>* notes = nullptr) {
    missed_ = false;
    const KeyField* const field = key.plain_field();
    if (field != nullptr && notes == nullptr && caller_ == nullptr && append_at_hand(*field, out))
      return KeyStatus::found;
    return append_fields(key, on_missing, pattern, out, notes);
  }
  /// Whether the last key lacked a field, whatever `on_missing` made of that.
  [[nodiscard]] bool missed() const { return missed_; }
  /// Has each field that is found from now on added to `caller`, unless that is null.
  void collect_into(std::vector<CallerField>* caller) { caller_ = caller; }
  /// After `refused`.
  [[nodiscard]] const Rejection& rejection() const { return rejection_.value(); }

  /// After `needs_lookup`, what to ask.
  [[nodiscard]] Session session();
  /// Supplies the lookup's answer, which may be that there is no such user.
  void set_user(std::optional<std::string> user);

  /// Supplies the app whose signature verified. Borrows it.
  void set_app(std::string_view app) { app_ = app; }
  const ClientAddress& client();

  struct Client {
    std::string address{};
    std::string reason{};
  };
  /// The client's address and why, for `explain`.
  [[nodiscard]] Client explain_client();

 private:
  /// The commonest keys, whose values need no search. False, and nothing is appended, for others.
  bool append_at_hand(const KeyField& field, KeyBuffer& out);
  KeyStatus append_fields(const KeyExpression& key, OnMissing on_missing,
                          const MatchedPattern& pattern, KeyBuffer& out,
                          std::vector<std::string>* notes);
  FieldReading append_field(const KeyField& field, KeyUse use, const MatchedPattern& pattern,
                            KeyBuffer& out);
  FieldReading append_ip(KeyBuffer& out);
  FieldReading append_user(ValueStyle style, KeyBuffer& out);
  KeyStatus append_missing(const KeyField& field, OnMissing on_missing, KeyBuffer& out);
  void collect(const KeyField& field, KeyUse use, std::string_view text);
  KeyStatus refuse(const KeyField& field, const FieldReading& reading);

  const KeySettings& settings_;
  const Call& call_;
  std::optional<ClientAddress> client_;
  std::optional<FieldReading> user_reading_;
  std::optional<std::string> user_;
  std::string_view app_;
  std::optional<Rejection> rejection_;
  bool missed_ = false;
  std::vector<CallerField>* caller_ = nullptr;
};

/// What a limit counts a call under if its field has this value. Throws `ConfigError` with an empty
/// `where`, which does not quote the value.
[[nodiscard]] std::string key_text_of(const KeyField& field, std::string_view value,
                                      int phone_country);

}  // namespace sluice::detail
