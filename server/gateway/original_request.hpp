#pragma once

#include <string_view>

#include <boost/container/small_vector.hpp>
#include <sluice/http.hpp>
#include <sluice/listeners.hpp>

namespace sluice::server {

/// The client's request, as a gateway's question tells it. It borrows from the question.
class OriginalRequest {
 public:
  OriginalRequest(const HttpRequest& question, GatewayKind kind, bool has_body);
  OriginalRequest(const OriginalRequest&) = delete;
  OriginalRequest& operator=(const OriginalRequest&) = delete;

  /// Empty unless the question does not say what was asked for.
  [[nodiscard]] std::string_view fault() const { return fault_; }
  [[nodiscard]] const HttpRequest& request() const { return request_; }
  /// Whether `request` has all of the client's body.
  [[nodiscard]] bool is_whole() const { return is_whole_; }

 private:
  void read_forwarding_headers(const HttpRequest& question);
  [[nodiscard]] bool may_carry_arguments() const;

  HttpRequest request_;
  boost::container::small_vector<Field, 32> headers_;
  std::string_view fault_;
  bool is_whole_;
};

}  // namespace sluice::server
