#include "tls/context.hpp"

#include <new>
#include <string_view>

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sluice/error.hpp>

namespace sluice::detail {
namespace {

TlsContext new_context(const SSL_METHOD* method) {
  TlsContext context(SSL_CTX_new(method), SSL_CTX_free);
  if (!context) throw std::bad_alloc();
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION);
  // Otherwise an encrypted key would have OpenSSL wait for a pass phrase at the terminal.
  SSL_CTX_set_default_passwd_cb(context.get(), [](char*, int, int, void*) { return -1; });
  return context;
}

void require_loaded(int result, const char* field, const std::string& file,
                    std::string_view wanted) {
  ERR_clear_error();
  if (result == 1) return;
  throw ConfigError(field,
                    fmt::format("cannot use {}; give a readable PEM file with {}", file, wanted));
}

}  // namespace

TlsContext client_tls(const std::string& ca_file) {
  TlsContext context = new_context(TLS_client_method());
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  if (ca_file.empty()) {
    SSL_CTX_set_default_verify_paths(context.get());
  } else {
    require_loaded(SSL_CTX_load_verify_file(context.get(), ca_file.c_str()), "ca_file", ca_file,
                   "the authority's certificate");
  }
  return context;
}

TlsContext server_tls(const std::string& cert_file, const std::string& key_file) {
  TlsContext context = new_context(TLS_server_method());
  // Tickets resume sessions without the memory of a cache.
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  SSL_CTX_set_cipher_list(context.get(), "ECDHE+AESGCM:ECDHE+CHACHA20");
  present_certificate(context, cert_file, key_file);
  return context;
}

void present_certificate(const TlsContext& context, const std::string& cert_file,
                         const std::string& key_file) {
  require_loaded(SSL_CTX_use_certificate_chain_file(context.get(), cert_file.c_str()), "cert_file",
                 cert_file, "the certificate");
  const bool matches =
      SSL_CTX_use_PrivateKey_file(context.get(), key_file.c_str(), SSL_FILETYPE_PEM) == 1 &&
      SSL_CTX_check_private_key(context.get()) == 1;
  require_loaded(matches ? 1 : 0, "key_file", key_file, "that certificate's key, unencrypted");
}

}  // namespace sluice::detail
