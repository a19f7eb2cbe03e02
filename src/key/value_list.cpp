#include "key/value_list.hpp"

#include <algorithm>

#include <sluice/error.hpp>

#include "text/ascii.hpp"

namespace sluice::detail {

ValueList::ValueList(std::span<const std::string> entries, std::span<const KeyField> spelt,
                     int phone_country) {
  for (std::size_t i = 0; i < entries.size(); ++i) {
    try {
      add(entries[i], spelt, phone_country);
    } catch (const ConfigError& error) {
      throw ConfigError(fmt::format("[{}]", i), error.problem());
    }
  }
}

// No error quotes a value, since it may be an API key.
void ValueList::add(std::string_view entry, std::span<const KeyField> spelt, int phone_country) {
  const std::string_view name =
      entry.find('=') == std::string_view::npos ? "ip" : take_until(entry, '=');
  const std::string_view value = trim_blanks(entry);
  KeyExpression key(name);
  if (key.fields().size() != 1)
    throw ConfigError("", "names several fields; write one, as in user=42");
  const KeyField field = key.fields().front();
  if (field.kind == FieldKind::ip) {
    const std::optional<AddressRange> range = AddressRange::parse(value);
    if (!range)
      throw ConfigError(
          "", "is no address or range; write one such as 10.0.0.0/8, or a value such as user=42");
    const std::optional<Address> address =
        value.find('/') == std::string_view::npos ? Address::parse(value) : std::nullopt;
    if (address) addresses_.emplace(address->high, address->low);
    if (!address) ranges_.push_back(*range);
    return;
  }
  for (const KeyField& other : spelt) {
    const bool is_same = other.kind == field.kind && other.name == field.name;
    if (is_same && field.spelling == Spelling::usual && other.spelling == Spelling::phone)
      key = KeyExpression(other.text());
  }
  auto values =
      std::ranges::find(fields_, key.text(), [](const Values& known) { return known.key.text(); });
  if (values == fields_.end()) values = fields_.insert(values, {key});
  values->texts.insert(key_text_of(key.fields().front(), value, phone_country));
}

std::vector<KeyExpression> ValueList::keys() const {
  std::vector<KeyExpression> keys;
  keys.reserve(fields_.size());
  for (const Values& values : fields_) keys.push_back(values.key);
  return keys;
}

bool ValueList::contains_address(KeyReader& reader) const {
  if (!has_addresses()) return false;
  const std::optional<Address>& address = reader.client().address;
  return address && (addresses_.contains({address->high, address->low}) ||
                     std::ranges::any_of(ranges_, [&](const AddressRange& range) {
                       return range.contains(*address);
                     }));
}

KeyStatus ValueList::find_value(KeyReader& reader, const MatchedPattern& pattern) const {
  for (const Values& values : fields_) {
    KeyBuffer text;
    const KeyStatus status = reader.append(values.key, OnMissing::skip, pattern, text);
    if (status == KeyStatus::found ? values.texts.contains(fmt::to_string(text))
                                   : status != KeyStatus::skipped)
      return status;
  }
  return KeyStatus::skipped;
}

}  // namespace sluice::detail
