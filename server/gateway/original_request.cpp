#include "gateway/original_request.hpp"

#include "key/headers.hpp"

namespace sluice::server {

using detail::equals_ignoring_case;
using detail::find_header;

OriginalRequest::OriginalRequest(const HttpRequest& question, GatewayKind kind, bool has_body)
    : request_(question), is_whole_(has_body) {
  if (kind == GatewayKind::envoy) {
    headers_.assign(question.headers.begin(), question.headers.end());
    const detail::SoleValue partial = find_header(question.headers, "x-envoy-auth-partial-body");
    is_whole_ &= (partial.text.empty() || partial.text == "false") && !partial.disagrees;
  } else {
    read_forwarding_headers(question);
  }
  request_.headers = {headers_.data(), headers_.size()};
  if (!is_whole_) request_.body = {};
  if (!may_carry_arguments()) return;
  headers_.push_back({"Transfer-Encoding", "chunked"});
  request_.headers = {headers_.data(), headers_.size()};
}

void OriginalRequest::read_forwarding_headers(const HttpRequest& question) {
  detail::SoleValue method;
  detail::SoleValue target;
  for (const Field& header : question.headers) {
    if (equals_ignoring_case(header.name, "X-Forwarded-Method")) {
      method.add(header.value);
    } else if (equals_ignoring_case(header.name, "X-Forwarded-Uri")) {
      target.add(header.value);
    } else if (equals_ignoring_case(header.name, "X-Forwarded-Host")) {
      headers_.insert(headers_.end(), {header, {"Host", header.value}});
    } else if (!equals_ignoring_case(header.name, "Host")) {
      headers_.push_back(header);
    }
  }
  request_.method = method.text;
  request_.target = target.text;
  if (method.disagrees || !detail::is_http_token(method.text)) {
    fault_ = "the gateway must send the client's method in X-Forwarded-Method, once";
  } else if (target.disagrees || !target.text.starts_with('/')) {
    fault_ = "the gateway must send the client's path and query in X-Forwarded-Uri, once";
  }
}

/// Such a request is said to have a body, which the rules then treat with their usual care. An
/// unseen form may name another method. A preflight passes uncounted only if it can do nothing, and
/// a gateway, unlike the proxy, will not take its query away.
bool OriginalRequest::may_carry_arguments() const {
  if (request_.method != "OPTIONS")
    return !is_whole_ && equals_ignoring_case(request_.method, "POST");
  return request_.target.find('?') != std::string_view::npos ||
         !find_header(request_.headers, "Content-Type").text.empty();
}

}  // namespace sluice::server
