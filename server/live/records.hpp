#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "live/live_rules.hpp"

// Revisions and heartbeats as they are stored. docs/reloading.md describes the format.
namespace sluice::server {

[[nodiscard]] std::string version_of(std::string_view policies);
/// One that comes into force now. The note is made one line, and cut to its limit.
[[nodiscard]] Revision new_revision(std::string policies, Revision::Source source,
                                    std::string_view note = {});

[[nodiscard]] std::string record_of(const Revision& revision);
[[nodiscard]] std::string record_of(const Node& node);
/// Nothing if the record is of another form.
[[nodiscard]] std::optional<Revision> read_revision(std::string_view record);
[[nodiscard]] std::optional<Node> read_node(std::string_view record);

}  // namespace sluice::server
