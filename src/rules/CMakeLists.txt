target_sources(sluice PRIVATE
  address.cpp identity.cpp method.cpp path.cpp pattern.cpp route_table.cpp
  validate_policy.cpp validate_rules.cpp
  yaml/document.cpp yaml/hints.cpp yaml/quantity.cpp yaml/value.cpp
  yaml/policy_section.cpp yaml/rule_file.cpp yaml/secret.cpp yaml/user_section.cpp)
target_sources(sluice PRIVATE envelope.cpp)
