#pragma once

#include <memory>
#include <string>

struct ssl_ctx_st;

// OpenSSL contexts for TLS 1.2 and later. Each function throws `ConfigError` at the field, named as
// its argument is, whose file cannot be used.
namespace sluice::detail {

using TlsContext = std::shared_ptr<ssl_ctx_st>;

/// Verifies servers' chains by these authorities, or the system's if `ca_file` is empty.
[[nodiscard]] TlsContext client_tls(const std::string& ca_file);
[[nodiscard]] TlsContext server_tls(const std::string& cert_file, const std::string& key_file);
void present_certificate(const TlsContext& context, const std::string& cert_file,
                         const std::string& key_file);

}  // namespace sluice::detail
