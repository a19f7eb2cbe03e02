#include "cli/admin/client.hpp"

#include <chrono>
#include <memory>
#include <stdexcept>

#include <fmt/format.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include "cli/commands.hpp"
#include "net/ticker.hpp"
#include "proxy/body_relay.hpp"
#include "proxy/upstream_call.hpp"
#include "proxy/worker_context.hpp"

namespace sluice::cli {
namespace {

using namespace server;

/// The history, at its largest and escaped, is less.
constexpr std::size_t max_answer = std::size_t{128} << 20;

/// Accepts the rule file's own certificate and no other, whatever names it bears: it is seldom made
/// out to the address that the listener is reached by.
int is_own_certificate(X509_STORE_CTX* chain, void* cert_file) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> file(
      BIO_new_file(static_cast<const char*>(cert_file), "r"), BIO_free);
  const std::unique_ptr<X509, decltype(&X509_free)> own(
      file ? PEM_read_bio_X509(file.get(), nullptr, nullptr, nullptr) : nullptr, X509_free);
  if (own && X509_cmp(own.get(), X509_STORE_CTX_get0_cert(chain)) == 0) return 1;
  X509_STORE_CTX_set_error(chain, X509_V_ERR_CERT_UNTRUSTED);
  return 0;
}

/// One request, made as the proxy makes its own.
class AdminCall {
 public:
  explicit AdminCall(const AdminTarget& target)
      : upstream_{.url = (target.admin.tls ? "https://" : "http://") + authority(target.address),
                  .timeout = std::chrono::seconds(30),
                  .ca_file = target.admin.tls ? target.admin.tls->cert_file : ""},
        shared_{.engine = engine_,
                .settings = Swappable<Settings>(std::make_shared<Settings>(
                    Rules{.upstream = upstream_}, std::vector{Port::proxy})),
                .clock = [] { return std::chrono::steady_clock::now().time_since_epoch(); },
                .resolver = resolve,
                .failures = FailureLog([this](LogLevel, std::string_view line) {
                  fault_ = line.substr(line.find(": ") + 2);
                }),
                .held_bytes = ByteBudget(0)} {
    for (const auto& [file, tls] : context_.settings().authorities)
      SSL_CTX_set_cert_verify_callback(tls.get(), is_own_certificate, upstream_.ca_file.data());
  }

  /// Its status is 0 if no whole reply came.
  HttpReply send(std::string_view method, const std::string& request) {
    UpstreamCall call(context_, task_, upstream_,
                      {.method = method, .write = [&](Buffer& out, auto) { out.append(request); }});
    const Ticker ticker(context_.loop, std::chrono::milliseconds(200), [&] {
      context_.now = shared_.clock();
      call.check_deadline(true);
    });
    while (!call.failure() && (reply_.status == 0 || body_.open()) &&
           reply_.body.size() <= max_answer) {
      if (!advance(call)) context_.loop.turn();
    }
    was_sent_ = call.has_sent();
    return body_.done() ? std::move(reply_) : HttpReply();
  }

  [[nodiscard]] const std::string& fault() const { return fault_; }
  [[nodiscard]] bool was_sent() const { return was_sent_; }

 private:
  bool advance(UpstreamCall& call) {
    if (reply_.status != 0)
      return read_body(body_, call.stream(), [&](auto piece) { reply_.body += piece; });
    const bool has_sent = call.send();
    if (!call.receive()) return has_sent;
    if (const ReplyHead* head = call.head()) {
      reply_.status = head->status;
      body_ = BodyDecoder(*head);
      call.consume_head();
    }
    return true;
  }

  Upstream upstream_;
  std::string fault_ = "its reply broke off";
  Engine engine_;
  SharedContext shared_;
  WorkerContext context_{shared_};
  FunctionTask task_{[] {}};
  HttpReply reply_;
  BodyDecoder body_;
  bool was_sent_ = false;
};

std::string request_text(const AdminTarget& target, std::string_view method, std::string_view path,
                         const Json& body) {
  std::string text;
  try {
    if (!body.is_null()) text = body.dump();
  } catch (const Json::type_error&) {
    throw UsageError("the text is not UTF-8; save or type it in that encoding");
  }
  return fmt::format(
      "{} {} HTTP/1.1\r\nHost: {}\r\nAuthorization: Bearer {}\r\nConnection: close\r\n"
      "Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{}",
      method, path, authority(target.address), target.admin.token, text.size(), text);
}

}  // namespace

Json call_admin(const AdminTarget& target, std::string_view method, std::string_view path,
                const Json& body) {
  const std::string where = "the admin API at " + authority(target.address);
  AdminCall call(target);
  const HttpReply reply = call.send(method, request_text(target, method, path, body));
  if (reply.status == 0) {
    throw std::runtime_error(fmt::format(
        "{} did not answer ({}); {}", where, call.fault(),
        call.was_sent() && method != "GET"
            ? "it may yet have acted, so look before you try again"
            : "check that sluice serve is running on this rule file, or give --address"));
  }
  Json answer = Json::parse(reply.body, nullptr, false);
  if (!answer.is_object() || (reply.status != 200 && !answer["detail"].is_string()))
    throw std::runtime_error(fmt::format(
        "{} gave a status {} that is not Sluice's; check the address", where, reply.status));
  if (reply.status == 200) return answer;
  if (reply.status == 401)
    throw std::runtime_error(
        where + " refused the token; use the one that it was started with, or last reloaded");
  std::string detail = answer["detail"];
  if (answer.contains("line")) detail = fmt::format("line {}: {}", answer["line"].dump(), detail);
  if (reply.status == 400 || reply.status == 413 || reply.status == 422) throw UsageError(detail);
  throw std::runtime_error(detail);
}

}  // namespace sluice::cli
