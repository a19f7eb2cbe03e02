#pragma once

#include <span>
#include <string_view>

#include <sluice/http.hpp>

namespace sluice::server::admin {

struct Api;
class Request;

/// A route of the API that takes and gives JSON, and may block.
struct Operation {
  std::string_view method;
  std::string_view path;
  HttpReply (*answer)(const Api&, Request&);
};

[[nodiscard]] std::span<const Operation> operations();

}  // namespace sluice::server::admin
