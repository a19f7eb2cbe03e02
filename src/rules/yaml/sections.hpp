#pragma once

#include <map>
#include <string>

#include <sluice/decision_log.hpp>
#include <sluice/listeners.hpp>
#include <sluice/policy.hpp>
#include <sluice/store.hpp>
#include <sluice/user.hpp>

#include "rules/yaml/value.hpp"

// The parts of a rule file that more than one section reads.
namespace sluice::detail::yaml {

void read(const Value& value, std::map<std::string, Policy>& out);
void read(const Value& value, Upstream& out);
void read(const Value& value, Retry& out);
void read(const Value& value, Breaker& out);
void read(const Value& value, FixedReply& out);
void read(const Value& value, Fallback& out);
void read(const Value& value, Refusal& out);
void read(const Value& value, Failure& out);
void read(const Value& value, Idempotent& out);
void read(const Value& value, Lock& out);
void read(const Value& value, Concurrency& out);
void read(const Value& value, Defer& out);
void read(const Value& value, StoreOptions& out);
void read(const Value& value, UserSource& out);
void read(const Value& value, Signature& out);
void read(const Value& value, Apps& out);
void read(const Value& value, Tls& out);
void read(const Value& value, Admin& out);
void read(const Value& value, Gateway& out);
void read(const Value& value, TokenService& out);
void read(const Value& value, DecisionLog& out);

/// From text, `{ env: NAME }` or `{ file: PATH }`.
void read_secret(const Value& value, std::string& out);

}  // namespace sluice::detail::yaml
