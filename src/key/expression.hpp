#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::detail {

enum class FieldKind {
  global,
  route,
  node,
  ip,
  user,
  app,
  param,
  request,
  header,
  cookie,
  path,
  custom
};

/// As a key spells it, such as "ip" or "param".
[[nodiscard]] std::string_view kind_name(FieldKind kind);

/// Whether a limit trims and case-folds such a field unless it is in `exact()`.
constexpr bool folds_by_default(FieldKind kind) {
  return kind == FieldKind::param || kind == FieldKind::path;
}

enum class Spelling { usual, exact, phone };

struct KeyField {
  FieldKind kind = FieldKind::global;
  /// What follows the dot, or a custom field's whole name.
  std::string name{};
  Spelling spelling = Spelling::usual;
  /// Whether `or` follows, so that the next field stands in when this one is missing.
  bool falls_back = false;

  /// Such as "phone(param.mobile)".
  [[nodiscard]] std::string text() const;
  bool operator==(const KeyField&) const = default;
};

/// What a key is for. All but a limit's are exact, and keep their fields in the order written.
/// The last two are other systems' names for locks, whose values are not escaped.
enum class KeyUse { limit, claim, lock4j, redisson };

constexpr char separator_of(KeyUse use) { return use == KeyUse::lock4j ? '.' : ':'; }

/// A parsed key, such as "phone(param.mobile) + ip" or "user or ip".
class KeyExpression {
 public:
  /// Throws `ConfigError` with an empty `where`. Any unknown bare name is a custom field.
  explicit KeyExpression(std::string_view text, KeyUse use = KeyUse::limit);

  /// One spelling for all expressions that mean the same, whatever their spacing, the order of
  /// their `+` terms and the case of names that ignore case. Part of a limit's stored identity.
  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] std::span<const KeyField> fields() const { return fields_; }
  [[nodiscard]] KeyUse use() const { return use_; }
  /// Null unless it is a limit's, and one field in its usual spelling.
  [[nodiscard]] const KeyField* plain_field() const {
    const bool is_plain = use_ == KeyUse::limit && fields_.size() == 1;
    return is_plain && fields_.front().spelling == Spelling::usual ? fields_.data() : nullptr;
  }
  [[nodiscard]] bool uses(FieldKind kind) const;
  /// Whether reading it from an HTTP request needs the body.
  [[nodiscard]] bool needs_body() const;

 private:
  KeyUse use_;
  std::string text_;
  std::vector<KeyField> fields_;
};

}  // namespace sluice::detail
