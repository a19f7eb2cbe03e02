#include "key/caller.hpp"

#include <algorithm>
#include <utility>

#include "key/key_text.hpp"
#include "text/ascii.hpp"
#include "text/percent.hpp"

namespace sluice::detail {

std::optional<CallerField> caller_field(const KeyField& field, std::string_view text) {
  using enum FieldKind;
  if (field.kind == global || field.kind == route || field.kind == node) return std::nullopt;
  CallerField shown{.name = KeyField{.kind = field.kind, .name = field.name}.text(),
                    .is_literal = !text.starts_with('#') && !text.starts_with('<')};
  if (!shown.is_literal) {
    shown.value = text;
  } else if (field.kind == header || field.kind == cookie) {
    // In `phone()` or another system's lock, its key is not yet a digest.
    KeyBuffer digest;
    append_digest(digest, Sha256().add(text).finish());
    shown.value = text_of(digest);
    shown.is_literal = false;
  } else if (field.kind == ip && text.ends_with("/64")) {
    shown.value = std::string(take_until(text, '/')) + "::";
    std::ranges::replace(shown.value, '-', ':');
  } else {
    append_percent_decoded(shown.value, text, Plus::literal);
  }
  return shown;
}

std::vector<CallerField> caller_of(const KeyExpression& key, std::string_view subject) {
  std::vector<CallerField> caller;
  const std::span<const KeyField> fields = key.fields();
  for (auto field = fields.begin(); field != fields.end(); ++field) {
    std::string_view text = take_until(subject, separator_of(key.use()));
    // Each field that stood in for the one before it has left its kind and "=".
    for (; field->falls_back && text.find('=') != std::string_view::npos; ++field)
      take_until(text, '=');
    // A missing value is counted by address.
    const bool is_by_address = text.starts_with("<empty>@");
    add_field(caller, caller_field(*field, is_by_address ? take_until(text, '@') : text));
    if (is_by_address) add_field(caller, caller_field({.kind = FieldKind::ip}, text));
    while (field->falls_back) ++field;
  }
  return caller;
}

void add_field(std::vector<CallerField>& caller, std::optional<CallerField> field) {
  if (field && std::ranges::find(caller, field->name, &CallerField::name) == caller.end())
    caller.push_back(std::move(*field));
}

}  // namespace sluice::detail
