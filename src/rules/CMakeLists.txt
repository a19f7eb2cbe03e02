target_sources(sluice PRIVATE
  validate_fallback.cpp yaml/fallback_section.cpp
  validate_resilience.cpp yaml/resilience_section.cpp
  address.cpp envelope.cpp identity.cpp method.cpp path.cpp pattern.cpp route_table.cpp shard.cpp
  lists.cpp overrides.cpp validate_claims.cpp validate_limit.cpp yaml/claims_section.cpp
  validate_defer.cpp yaml/defer_section.cpp
  validate_gateway.cpp validate_listeners.cpp yaml/listeners_section.cpp yaml/decision_log_section.cpp
  validate_policy.cpp validate_rules.cpp validate_store.cpp
  yaml/document.cpp yaml/hints.cpp yaml/quantity.cpp yaml/source.cpp yaml/value.cpp
  yaml/policy_section.cpp yaml/rule_file.cpp yaml/secret.cpp yaml/store_section.cpp
  yaml/signature_section.cpp yaml/user_section.cpp)
add_subdirectory(edit)
