#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/callers.hpp>

#include "guard/ruleset.hpp"

namespace sluice::detail {

/// Such as "param.mobile", without its `phone()`.
[[nodiscard]] std::string bare_name(const KeyField& field);
/// The bare names of the fields that the rules read, and that a person could give. Sorted.
[[nodiscard]] std::vector<std::string> nameable_fields(const Ruleset& rules);
/// The fields under the names that the rules give them. Throws `ConfigError`.
[[nodiscard]] CallerFields as_the_rules_name(const CallerFields& given, const Ruleset& rules);

/// The call that a caller with these fields would make, for the code that reads requests.
class Description {
 public:
  /// What a key has and lacks.
  struct Fit {
    /// Whether it can be read.
    bool is_complete = true;
    std::vector<std::string> needs{};
    /// Those that it is read from; none if it is everybody's.
    CallerFields used{};
  };

  /// `fields` have the rules' names.
  Description(CallerFields fields, const Context& context);
  Description(const Description&) = delete;
  Description& operator=(const Description&) = delete;

  [[nodiscard]] const CallerFields& fields() const { return fields_; }
  [[nodiscard]] Fit fit(const KeyExpression& key) const;
  /// What the call is counted under. Throws `ConfigError` for a value that a request could not
  /// have.
  [[nodiscard]] std::string read(const KeyExpression& key, std::string_view pattern = {},
                                 OnMissing on_missing = OnMissing::reject);
  /// What scopes its idempotency keys.
  [[nodiscard]] std::string identity();

  [[nodiscard]] bool is_in(const ValueList& list);
  /// The fields that the list reads and this lacks.
  [[nodiscard]] std::vector<std::string> needs_of(const ValueList& list) const;

 private:
  void add(const KeyField& field, const std::string& value);

  CallerFields fields_;
  bool has_other_nodes_;
  KeySettings settings_;
  /// What `call_` borrows, besides the values.
  std::deque<std::string> texts_;
  std::vector<PathValue> path_;
  /// Fields whose value is the digest that stands for it.
  std::vector<KeyField> digests_;
  Call call_;
  KeyReader reader_{settings_, call_};
};

}  // namespace sluice::detail
