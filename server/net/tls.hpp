#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <sluice/listeners.hpp>

#include "net/wire.hpp"

struct ssl_ctx_st;
struct ssl_st;

namespace sluice::server {

/// Thread-safe.
using TlsContext = std::shared_ptr<ssl_ctx_st>;

enum class HttpVersion { http1, http2 };

/// For a listener that speaks this version. Throws `ConfigError` at `cert_file` or `key_file`.
[[nodiscard]] TlsContext listener_tls(const Tls& files, HttpVersion version = HttpVersion::http1);

/// One connection's TLS, to be given to a `Stream`. Reads and writes make the handshake.
class TlsSession {
 public:
  /// A server's end.
  explicit TlsSession(const TlsContext& context);
  /// A client's end, which requires the certificate to bear this name or address.
  TlsSession(const TlsContext& context, const std::string& server_name);
  TlsSession(const TlsSession&) = delete;
  TlsSession& operator=(const TlsSession&) = delete;
  ~TlsSession();

  /// Comes before all that follows. `wire` must outlive the session.
  void run_over(Wire& wire);

  // As `Wire`'s are. An end that the peer did not announce is an error. A write that had to wait
  // must be repeated, with the same bytes first.
  std::optional<std::size_t> read(std::span<char> room);
  std::optional<std::size_t> write(std::string_view bytes);
  /// Announces the end of the output. False if that must wait, and be tried again.
  bool close();

  /// Empty unless TLS itself failed.
  [[nodiscard]] std::string_view failure() const { return failure_; }

 private:
  /// For a call that moved nothing.
  std::optional<std::size_t> wait_or_end(int result);

  ssl_st* ssl_;
  Wire* wire_ = nullptr;
  std::string_view failure_;
  bool has_failed_ = false;
};

}  // namespace sluice::server
