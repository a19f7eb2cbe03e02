#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <sluice/rehearsal.hpp>

// Requests laid end to end in a string, which is how they wait, spill to disk and cross threads.
namespace sluice::replay {

void append_packed(std::string& packed, const LoggedRequest& request);

/// Removes the first request. The result borrows from `packed` and from `fields`.
[[nodiscard]] LoggedRequest take_packed(std::string_view& packed, std::vector<Field>& fields);

/// In time order. Those of one time keep theirs.
[[nodiscard]] std::string sort_packed(std::string_view packed);

}  // namespace sluice::replay
