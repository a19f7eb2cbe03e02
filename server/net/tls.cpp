#include "net/tls.hpp"

#include <cerrno>
#include <new>

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "net/endpoint.hpp"
#include "text/openssl.hpp"
#include "tls/context.hpp"

namespace sluice::server {
namespace {

Wire& wire_of(BIO* bio) { return *static_cast<Wire*>(BIO_get_data(bio)); }

int report_to_openssl(BIO* bio, std::optional<std::size_t> size, int direction) {
  BIO_clear_retry_flags(bio);
  if (size) return static_cast<int>(*size);
  BIO_set_flags(bio, BIO_FLAGS_SHOULD_RETRY | direction);
  return -1;
}

/// OpenSSL's own socket calls would raise SIGPIPE, and try sockets that are known not to be ready.
const BIO_METHOD* wire_method() {
  static const BIO_METHOD* const method = [] {
    BIO_METHOD* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "wire");
    if (made == nullptr) throw std::bad_alloc();
    BIO_meth_set_read(made, [](BIO* bio, char* data, int size) {
      return report_to_openssl(bio, wire_of(bio).read({data, data + size}), BIO_FLAGS_READ);
    });
    BIO_meth_set_write(made, [](BIO* bio, const char* data, int size) {
      return report_to_openssl(bio, wire_of(bio).write({data, data + size}), BIO_FLAGS_WRITE);
    });
    BIO_meth_set_ctrl(
        made, [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
    return made;
  }();
  return method;
}

template <HttpVersion version>
int choose_protocol(SSL* /*ssl*/, const unsigned char** chosen, unsigned char* chosen_size,
                    const unsigned char* offered, unsigned offered_size, void* /*argument*/) {
  constexpr std::string_view spoken = version == HttpVersion::http2 ? "\x02h2" : "\x08http/1.1";
  unsigned char* common = nullptr;
  if (SSL_select_next_proto(&common, chosen_size, detail::bytes(spoken), spoken.size(), offered,
                            offered_size) != OPENSSL_NPN_NEGOTIATED) {
    return SSL_TLSEXT_ERR_NOACK;
  }
  *chosen = common;
  return SSL_TLSEXT_ERR_OK;
}

}  // namespace

TlsContext listener_tls(const Tls& files, HttpVersion version) {
  TlsContext context = detail::server_tls(files.cert_file, files.key_file);
  SSL_CTX_set_alpn_select_cb(context.get(),
                             version == HttpVersion::http2 ? choose_protocol<HttpVersion::http2>
                                                           : choose_protocol<HttpVersion::http1>,
                             nullptr);
  return context;
}

TlsSession::TlsSession(const TlsContext& context) : ssl_(SSL_new(context.get())) {
  if (ssl_ == nullptr) throw std::bad_alloc();
  SSL_set_mode(ssl_, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                         SSL_MODE_RELEASE_BUFFERS);
  SSL_set_read_ahead(ssl_, 1);
  SSL_set_accept_state(ssl_);
}

TlsSession::TlsSession(const TlsContext& context, const std::string& server_name)
    : TlsSession(context) {
  SSL_set_connect_state(ssl_);
  SSL_set_hostflags(ssl_, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  if (SSL_set1_host(ssl_, server_name.c_str()) != 1) throw std::bad_alloc();
  if (!is_numeric({.host = server_name})) SSL_set_tlsext_host_name(ssl_, server_name.c_str());
}

TlsSession::~TlsSession() { SSL_free(ssl_); }

void TlsSession::run_over(Wire& wire) {
  wire_ = &wire;
  BIO* const bio = BIO_new(wire_method());
  if (bio == nullptr) throw std::bad_alloc();
  BIO_set_data(bio, &wire);
  BIO_set_init(bio, 1);
  SSL_set_bio(ssl_, bio, bio);
}

std::optional<std::size_t> TlsSession::read(std::span<char> room) {
  if (has_failed_) return 0;
  std::size_t size = 0;
  ERR_clear_error();
  const int result = SSL_read_ex(ssl_, room.data(), room.size(), &size);
  return result == 1 ? size : wait_or_end(result);
}

std::optional<std::size_t> TlsSession::write(std::string_view bytes) {
  if (has_failed_) return 0;
  std::size_t size = 0;
  ERR_clear_error();
  const int result = SSL_write_ex(ssl_, bytes.data(), bytes.size(), &size);
  if (result == 1) return size;
  // After the socket has failed a write, what arrived before can still be read.
  if (wire_->error != 0) return 0;
  const std::optional<std::size_t> ended = wait_or_end(result);
  if (ended) wire_->fail(EPIPE);
  return ended;
}

bool TlsSession::close() {
  if (has_failed_ || wire_->error != 0 || SSL_is_init_finished(ssl_) != 1) return true;
  ERR_clear_error();
  const int result = SSL_shutdown(ssl_);
  return result >= 0 || wait_or_end(result).has_value();
}

std::optional<std::size_t> TlsSession::wait_or_end(int result) {
  const int kind = SSL_get_error(ssl_, result);
  if (kind == SSL_ERROR_WANT_READ || kind == SSL_ERROR_WANT_WRITE) return std::nullopt;
  if (kind == SSL_ERROR_ZERO_RETURN) {
    wire_->watch.peer_closed = true;
    return 0;
  }
  has_failed_ = true;
  if (const long verdict = SSL_get_verify_result(ssl_); verdict != X509_V_OK) {
    failure_ = X509_verify_cert_error_string(verdict);
  } else if (const char* reason = ERR_reason_error_string(ERR_peek_error())) {
    failure_ = reason;
  }
  ERR_clear_error();
  wire_->fail(ECONNABORTED);
  return 0;
}

}  // namespace sluice::server
