#pragma once

#include <sluice/http.hpp>

// nginx passes on neither the status, the headers nor the body of an `auth_request` reply. So a
// refusal goes to it as a 403 with the whole reply in one header, and its `error_page` hands that
// back to be unpacked.
namespace sluice::server {

[[nodiscard]] HttpReply pack_for_nginx(const HttpReply& refusal);
/// A plain 403 if `request` has nothing packed, as when nginx refused by a rule of its own.
[[nodiscard]] HttpReply unpack_for_nginx(const HttpRequest& request);

}  // namespace sluice::server
