#pragma once

#include <algorithm>
#include <any>
#include <atomic>
#include <cctype>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <drogon/HttpAppFramework.h>
#include <drogon/HttpMiddleware.h>
#include <sluice/passage.hpp>

// For Drogon. Nothing here blocks a loop, and a request that has waited goes on in its own.
namespace sluice {
namespace detail {

inline const std::string drogon_attribute = "sluice.permit";

/// A request's passage, and the texts that Drogon has taken apart, put together again.
class DrogonCall {
 public:
  DrogonCall(const Checkpoint& checkpoint, drogon::HttpRequest& request)
      : target_(request.query().empty() ? "" : request.getOriginalPath() + '?' + request.query()),
        peer_(request.peerAddr().toIp()),
        cookies_(cookie_header(request)),
        passage(checkpoint,
                {.method = request.isHead() ? "HEAD" : request.methodString(),
                 .target = target_.empty() ? request.getOriginalPath() : target_,
                 .body = request.body(),
                 .peer = peer_},
                headers_of(request)) {
    if (passage.new_target()) {
      for (const auto& [name, value] : request.parameters()) request.setParameter(name, "");
    }
    if (!passage.needs_body()) return;
    if (is_streamed(request)) passage.forgo_body();
    passage.compare_params([&](const std::string& name) { return request.getParameter(name); });
  }

  [[nodiscard]] bool start_concluding(const drogon::HttpResponse& response) {
    const int status = response.statusCode();
    if (!passage.reads_reply(status)) return true;
    const std::string lines = header_lines(response);
    std::vector<Field> headers;
    for (std::string_view rest = lines; !rest.empty();) headers.push_back(take_header(rest));
    HttpResponse shown{.status = status, .headers = headers};
    if (is_in_memory(response)) shown.body = response.body();
    return passage.start_concluding(shown);
  }

  [[nodiscard]] drogon::HttpResponsePtr own_response() {
    HttpReply& reply = *passage.own_reply();
    auto response = drogon::HttpResponse::newHttpResponse(
        static_cast<drogon::HttpStatusCode>(reply.status), drogon::CT_NONE);
    add_headers(reply.headers, *response);
    response->setBody(std::move(reply.body));
    return response;
  }

  /// What to send for the handler's `response`, once that is concluded.
  [[nodiscard]] drogon::HttpResponsePtr amended(drogon::HttpResponsePtr response) {
    if (passage.own_reply()) return own_response();
    if (passage.added_headers().empty()) return response;
    // Drogon sends a cached response, and its page for 404, to many clients.
    if (response->expiredTime() >= 0 || response->statusCode() == drogon::k404NotFound) {
      if (!is_in_memory(*response)) return response;
      response = copy_of(*response);
    }
    add_headers(passage.added_headers(), *response);
    return response;
  }

 private:
  /// Sorted, so that every node reads the same caller in it.
  static std::string cookie_header(const drogon::HttpRequest& request) {
    std::vector<std::pair<std::string_view, std::string_view>> cookies(request.cookies().begin(),
                                                                       request.cookies().end());
    std::ranges::sort(cookies);
    std::string header;
    for (const auto& [name, value] : cookies)
      header.append(header.empty() ? "" : "; ").append(name).append("=").append(value);
    return header;
  }

  [[nodiscard]] std::vector<Field> headers_of(const drogon::HttpRequest& request) const {
    std::vector<Field> fields;
    fields.reserve(request.headers().size() + 1);
    for (const auto& [name, value] : request.headers()) fields.push_back({name, value});
    if (!cookies_.empty()) fields.push_back({"Cookie", cookies_});
    return fields;
  }

  static bool is_streamed(const drogon::HttpRequest& request) {
    const std::string& length = request.getHeader("content-length");
    return request.body().empty() && (length.find_first_not_of('0') != std::string::npos ||
                                      !request.getHeader("transfer-encoding").empty());
  }

  static bool is_in_memory(const drogon::HttpResponse& response) {
    return response.sendfileName().empty() && !response.streamCallback() &&
           !response.asyncStreamCallback();
  }

  static std::string header_lines(const drogon::HttpResponse& response) {
    std::string lines;
    const auto add = [&](std::string_view name, std::string_view value) {
      lines.append(name).append(": ").append(value).append("\r\n");
    };
    if (const std::string type = response.contentTypeString();
        !type.empty() && !response.headers().contains("content-type"))
      add("Content-Type", type);
    for (const auto& [name, value] : response.headers()) add(name, value);
    for (const auto& [name, cookie] : response.cookies()) lines += cookie.cookieString();
    return lines;
  }

  /// Drogon keeps one value for each name, so a list is continued.
  static void add_headers(std::string_view lines, drogon::HttpResponse& response) {
    while (!lines.empty()) {
      const auto [name, value] = take_header(lines);
      if (name == "Content-Type" || name == "content-type") {
        response.setContentTypeString(value);
        continue;
      }
      std::string list = is_quota_header(name) ? "" : response.getHeader(std::string(name));
      list.append(list.empty() ? "" : ", ").append(value);
      response.addHeader(std::string(name), std::move(list));
    }
  }

  static drogon::HttpResponsePtr copy_of(const drogon::HttpResponse& shared) {
    auto copy = drogon::HttpResponse::newHttpResponse(shared.statusCode(), drogon::CT_NONE);
    copy->setContentTypeString(shared.contentTypeString());
    copy->setAllowCompression(shared.allowCompression());
    for (const auto& [name, value] : shared.headers()) copy->addHeader(name, value);
    for (const auto& [name, cookie] : shared.cookies()) copy->addCookie(cookie);
    copy->setBody(std::string(shared.body()));
    return copy;
  }

  std::string target_;
  std::string peer_;
  std::string cookies_;

 public:
  Passage passage;
};

/// A function that has `work` done by the loop of this thread, or at once if it has none.
inline std::function<void()> in_this_loop(std::function<void()> work) {
  trantor::EventLoop* const loop = trantor::EventLoop::getEventLoopOfCurrentThread();
  if (loop == nullptr) return work;
  return [loop, work = std::move(work)] { loop->queueInLoop(work); };
}

/// `next` runs the handler, and takes the callback for its response.
template <class Next>
void pass_drogon(const Checkpoint& checkpoint, const drogon::HttpRequestPtr& request, Next&& next,
                 drogon::MiddlewareCallback&& respond) {
  const auto enter = [](std::shared_ptr<DrogonCall> call, drogon::HttpRequest& entered,
                        const auto& handle, drogon::MiddlewareCallback&& send) {
    if (!call->passage.enter()) return send(call->own_response());
    entered.attributes()->insert(drogon_attribute, std::any(std::weak_ptr(call)));
    handle([call = std::move(call), send = std::move(send)](const drogon::HttpResponsePtr& reply) {
      if (!reply) return send(reply);
      if (call->start_concluding(*reply)) return send(call->amended(reply));
      call->passage.when_ready(in_this_loop([call, send, reply] { send(call->amended(reply)); }));
    });
  };
  auto call = std::make_shared<DrogonCall>(checkpoint, *request);
  if (call->passage.start_deciding())
    return enter(std::move(call), *request, next, std::move(respond));
  call->passage.when_ready(in_this_loop(
      [call, request, enter, next = std::forward<Next>(next), send = std::move(respond)]() mutable {
        if (request->connected()) enter(call, *request, next, std::move(send));
      }));
}

/// Whether it has the headers by which Drogon tells one.
inline bool opens_drogon_websocket(const drogon::HttpRequest& request) {
  if (request.method() != drogon::Get || request.isHead()) return false;
  const auto lowered = [&](const char* name) {
    std::string value = request.getHeader(name);
    for (char& letter : value) letter = static_cast<char>(std::tolower(letter & 0xff));
    return value;
  };
  return lowered("upgrade") == "websocket" &&
         lowered("connection").find("upgrade") != std::string::npos;
}

}  // namespace detail

/// The permit of the last checkpoint that admitted a request. Null if none did, and once the
/// handler's callback is gone.
[[nodiscard]] inline std::shared_ptr<Permit> permit_of(const drogon::HttpRequestPtr& request) {
  const auto call = request->attributes()
                        ->get<std::weak_ptr<detail::DrogonCall>>(detail::drogon_attribute)
                        .lock();
  return call ? std::shared_ptr<Permit>(call, &call->passage.permit()) : nullptr;
}

/// Puts the routes that name it behind a checkpoint. `drogon_middleware` makes and registers one.
class DrogonMiddleware final : public drogon::HttpMiddlewareBase {
 public:
  DrogonMiddleware(std::string name, Checkpoint checkpoint)
      : name_(std::move(name)), checkpoint_(std::move(checkpoint)) {}

  [[nodiscard]] const std::string& className() const override { return name_; }

  void invoke(const drogon::HttpRequestPtr& request, drogon::MiddlewareNextCallback&& next,
              drogon::MiddlewareCallback&& respond) override {
    detail::pass_drogon(checkpoint_, request, std::move(next), std::move(respond));
  }

 private:
  std::string name_;
  Checkpoint checkpoint_;
};

/// Registers a middleware, and returns its name for `registerHandler`. A controller's routes name
/// theirs before `main`, so give `name` for those. Call it before the app runs.
inline std::string drogon_middleware(Checkpoint checkpoint, std::string name = {}) {
  static std::atomic<int> unnamed = 0;
  if (name.empty()) name = "sluice::DrogonMiddleware#" + std::to_string(++unnamed);
  drogon::DrClassMap::setSingleInstance(
      std::make_shared<DrogonMiddleware>(name, std::move(checkpoint)));
  return name;
}

/// Puts the whole app behind a checkpoint, static files too. An admitted request is forwarded
/// within the app, so call this before any other pre-routing advice is registered, which would run
/// twice. Throws `std::logic_error` if it was called before.
inline void protect(drogon::HttpAppFramework& app, Checkpoint checkpoint) {
  static std::atomic<bool> is_protected = false;
  if (is_protected.exchange(true))
    throw std::logic_error("sluice: the app is protected already; add a drogon_middleware instead");
  app.registerPreRoutingAdvice(
      [&app, checkpoint = std::move(checkpoint)](const drogon::HttpRequestPtr& request,
                                                 drogon::AdviceCallback&& respond,
                                                 drogon::AdviceChainCallback&& go_on) {
        if (request->attributes()->find(detail::drogon_attribute)) return go_on();
        const auto forward = [&app, request,
                              go_on = std::move(go_on)](drogon::MiddlewareCallback&& send) {
          // Forwarding loses a WebSocket's connection, but going on hides the reply. Any GET can
          // have those headers, so one whose outcome matters is forwarded all the same.
          if (detail::opens_drogon_websocket(*request) && !permit_of(request)->needs_finish())
            return go_on();
          app.forward(request, std::move(send));
        };
        detail::pass_drogon(checkpoint, request, forward, std::move(respond));
      });
}

}  // namespace sluice
