#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include <sluice/call.hpp>
#include <sluice/permit.hpp>

#include "key/reader.hpp"

// What is stored with a claim on work: its state in one letter; for a policy that replays, 16 bytes
// each for the digests of its payload and of its caller; then "+" and its reply if one is kept.
// Part of the stored format.
namespace sluice::detail {

enum class WorkState : char { running = 'r', done = 'd', unknown = 'u' };

/// Who is calling, as key text: the app and the user, or else nothing.
[[nodiscard]] KeyStatus append_identity(KeyReader& reader, KeyBuffer& out);
/// For a caller with no identity: a digest of its credentials, or else its address.
void append_anonymous(KeyReader& reader, const Call& call, KeyBuffer& out);

/// Completes what `append_identity` gave, unless that has a user. One app may act for many people,
/// so it gains their credentials, but not an address, as it may have several.
void append_unverified(KeyReader& reader, const Call& call, KeyBuffer& identity);

/// The record of work that is about to run. `payload` is empty unless the policy replays.
[[nodiscard]] std::string running_record(std::string_view payload, std::string_view caller);
[[nodiscard]] std::string with_state(std::string_view record, WorkState state);

/// The answer to a call whose own record would have been `own`, and which `found` another's.
[[nodiscard]] Rejection refuse_duplicate(std::string_view own, std::string_view found);
[[nodiscard]] bool is_done(std::string_view record);

}  // namespace sluice::detail
