#pragma once

#include <cstdint>
#include <forward_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sluice/call.hpp>
#include <sluice/mutex.hpp>
#include <sluice/permit.hpp>

// The bodies of the calls in openapi.yaml. Each constructor throws `BadCall`, and what it has read
// is borrowed until this thread reads another.
namespace sluice::server::tokens {

/// Owns text that views refer to.
class Texts {
 public:
  Texts() = default;
  Texts(const Texts&) = delete;
  Texts& operator=(const Texts&) = delete;

  std::string_view keep(std::string text) { return kept_.emplace_front(std::move(text)); }

 private:
  std::forward_list<std::string> kept_;
};

struct AcquireCall {
  explicit AcquireCall(std::string_view body);

  Texts texts;
  std::string_view policy;
  Call call;
  std::optional<std::int64_t> up_to;
};

/// What a caller asks of a lease.
struct LeaseWish {
  std::optional<Duration> term;
  /// Whether the call names its attempt, so that sending it again gives the same lease.
  bool is_repeatable = false;
};

struct AdmitCall {
  explicit AdmitCall(std::string_view body);

  Texts texts;
  std::string_view policy;
  Call call;
  /// In place of `policy`. Its headers are the call's.
  std::optional<HttpRequest> request;
  LeaseWish lease;
};

struct LockCall {
  explicit LockCall(std::string_view body);

  std::string_view name;
  /// Without its `lease`.
  MutexOptions options;
  Duration wait{};
  LeaseWish lease;
};

struct FinishCall {
  explicit FinishCall(std::string_view body);

  Texts texts;
  Fields headers;
  std::string_view lease;
  Outcome outcome = Outcome::unknown;
  std::optional<std::string_view> reply;
  /// In place of those two.
  std::optional<HttpResponse> response;
};

/// To renew or release.
struct LeaseCall {
  explicit LeaseCall(std::string_view body);

  std::string_view lease;
};

}  // namespace sluice::server::tokens
