#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include <sluice/clock.hpp>
#include <sluice/rules.hpp>

namespace sluice::detail {

struct HttpUrl {
  /// As the `Host` header gives it.
  std::string authority{};
  HostPort address{};
  std::string target{};

  /// Throws `ConfigError` with an empty `where` unless `text` is "http://host[:port][/path]".
  [[nodiscard]] static HttpUrl parse(std::string_view text);
};

struct GetResult {
  /// Zero if there was no whole reply.
  int status = 0;
  std::string body{};
  /// Why there was none, such as "did not answer in time".
  std::string_view fault{};
};

/// Sends GET requests to one URL from a thread of its own, which the first request starts.
class HttpGetter {
 public:
  HttpGetter(HttpUrl url, Duration timeout);
  /// Requests under way still finish. Waits for them, unless called from a `done`.
  ~HttpGetter();

  /// Starts a request's timeout and returns what sends it, which any thread may call. `done` is
  /// called once on the getter's thread, sent or not, and must drop that function. `headers` are
  /// lines of "Name: value\r\n". Not thread-safe.
  [[nodiscard]] std::function<void()> prepare(std::string_view headers,
                                              std::function<void(GetResult)> done);

 private:
  struct Loop;

  HttpUrl url_;
  Duration timeout_;
  std::unique_ptr<Loop> loop_;
};

}  // namespace sluice::detail
