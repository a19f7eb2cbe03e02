#pragma once

#include <concepts>
#include <exception>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/fields.hpp>
#include <boost/beast/http/message.hpp>
#include <boost/beast/http/string_body.hpp>
#include <sluice/asio.hpp>
#include <sluice/passage.hpp>

// For Boost.Beast.
namespace sluice {

using BeastRequest = boost::beast::http::request<boost::beast::http::string_body>;
using BeastResponse = boost::beast::http::response<boost::beast::http::string_body>;

/// One request's way through a checkpoint, for a server of any style: admit, then either send
/// `refusal()`, or make a response and finish with it before it is sent. The operations are as
/// those of asio.hpp, and the object must last until their handlers are called or destroyed.
class BeastPassage {
 public:
  /// `request` and `peer`, the client's address, are borrowed until it is admitted or refused. A
  /// CORS preflight loses its query. Rules can read only a `string_body`.
  template <class Body, class Fields>
  BeastPassage(const Checkpoint& checkpoint, boost::beast::http::request<Body, Fields>& request,
               std::string_view peer)
      : passage_(std::make_shared<Passage>(checkpoint,
                                           HttpRequest{.method = request.method_string(),
                                                       .target = request.target(),
                                                       .body = body_of(request).value_or(""),
                                                       .peer = peer},
                                           headers_of(request))),
        version_(request.version()),
        keeps_alive_(request.keep_alive()),
        is_head_(request.method() == boost::beast::http::verb::head) {
    if (!body_of(request)) passage_->forgo_body();
    if (passage_->new_target()) request.target(*passage_->new_target());
  }
  BeastPassage(const BeastPassage&) = delete;
  BeastPassage& operator=(const BeastPassage&) = delete;
  ~BeastPassage() {
    if (is_unawaited_) passage_->when_ready([kept = passage_] {});
  }

  /// Whether the request may be handled. Blocks while that needs the network.
  [[nodiscard]] bool admit() {
    passage_->decide();
    return passage_->enter();
  }
  /// The same, completing with `void(bool)`. An admission that is cancelled is refused.
  template <boost::asio::completion_token_for<void(bool)> Token>
  auto async_admit(Token&& token) {
    return boost::asio::async_initiate<Token, void(bool)>(
        [this](auto handler) {
          complete_admission(std::move(handler), passage_->start_deciding());
        },
        token);
  }

  /// Of a request that was admitted.
  [[nodiscard]] Permit& permit() { return passage_->permit(); }
  /// What to send for one that was not.
  [[nodiscard]] BeastResponse refusal() const { return response_of(*passage_->own_reply()); }

  /// Records the outcome, and adds the quota headers. If `response` has a `string_body`, a fallback
  /// may take its place. Blocks while that needs the network.
  template <class Response>
  void finish(Response& response) {
    if (passage_->reads_reply(static_cast<int>(response.result_int())))
      passage_->conclude(view_of(response, headers_of(response)));
    amend(response);
  }
  /// The same, completing with `void()`.
  template <class Response, boost::asio::completion_token_for<void()> Token>
  auto async_finish(Response& response, Token&& token) {
    const auto start = [this, &response](auto handler) {
      wait(std::move(handler), start_finishing(response), detail::Cancellable::no,
           [this, &response](auto ready) {
             amend(response);
             std::move(ready)();
           });
    };
    return boost::asio::async_initiate<Token, void()>(start, token);
  }

 private:
  template <class Handler>
  friend class BeastHandler;

  template <class Message>
  static std::optional<std::string_view> body_of(const Message& message) {
    using Body = typename Message::body_type;
    if constexpr (std::same_as<Body, boost::beast::http::string_body>) return message.body();
    if constexpr (std::same_as<Body, boost::beast::http::empty_body>) return "";
    return std::nullopt;
  }

  static std::vector<Field> headers_of(const auto& message) {
    std::vector<Field> fields;
    fields.reserve(std::distance(message.begin(), message.end()));
    for (const auto& field : message) fields.push_back({field.name_string(), field.value()});
    return fields;
  }

  static HttpResponse view_of(const auto& response, const std::vector<Field>& headers) {
    return {static_cast<int>(response.result_int()), headers, body_of(response)};
  }

  static void add_headers(std::string_view lines, auto& response) {
    while (!lines.empty()) {
      const Field header = take_header(lines);
      response.insert(header.name, header.value);
    }
  }

  [[nodiscard]] BeastResponse response_of(const HttpReply& reply) const {
    BeastResponse response;
    response.version(version_);
    response.result(reply.status);
    response.keep_alive(keeps_alive_);
    add_headers(reply.headers, response);
    if (reply.status == 204 || reply.status == 304) return response;
    response.content_length(reply.body.size());
    if (!is_head_) response.body() = reply.body;
    return response;
  }

  template <class Response>
  void amend(Response& response) const {
    if constexpr (std::same_as<Response, BeastResponse>) {
      if (passage_->own_reply()) return void(response = refusal());
    }
    for (auto field = response.begin(); field != response.end();)
      field = passage_->overrides(field->name_string()) ? response.erase(field) : std::next(field);
    add_headers(passage_->added_headers(), response);
  }

  [[nodiscard]] bool start_finishing(const auto& response) {
    return !passage_->reads_reply(static_cast<int>(response.result_int())) ||
           started(passage_->start_concluding(view_of(response, headers_of(response))));
  }

  bool started(bool has_ended) {
    is_unawaited_ = !has_ended;
    return has_ended;
  }

  void wait(auto handler, bool is_ready, detail::Cancellable cancellable, auto complete) {
    is_unawaited_ = false;
    const auto when_ready = [kept = passage_](std::function<void()> wake) {
      kept->when_ready([kept, wake = std::move(wake)] { wake(); });
    };
    detail::complete_when_ready(std::move(handler), is_ready, cancellable, when_ready,
                                std::move(complete));
  }

  void complete_admission(auto handler, bool is_decided) {
    wait(std::move(handler), is_decided, detail::Cancellable::yes,
         [this](auto ready) { std::move(ready)(passage_->enter()); });
  }

  // For what has been started, and has not ended at once.
  boost::asio::awaitable<bool> await_admission() {
    const auto start = [this](auto handler) { complete_admission(std::move(handler), false); };
    return boost::asio::async_initiate<const boost::asio::use_awaitable_t<>&, void(bool)>(
        start, boost::asio::use_awaitable);
  }
  boost::asio::awaitable<void> await_conclusion() {
    const auto start = [this](auto handler) {
      wait(std::move(handler), false, detail::Cancellable::no,
           [](auto ready) { std::move(ready)(); });
    };
    return boost::asio::async_initiate<const boost::asio::use_awaitable_t<>&, void()>(
        start, boost::asio::use_awaitable);
  }

  std::shared_ptr<Passage> passage_;
  unsigned version_;
  bool keeps_alive_;
  bool is_head_;
  /// Whether the engine owes the passage an answer for which nobody waits, as when a coroutine is
  /// cancelled just before it would.
  bool is_unawaited_ = false;
};

/// A handler behind a checkpoint, for a server made of coroutines. The handler takes the request,
/// and perhaps the `Permit&`, and gives a `BeastResponse` or an `awaitable` of one.
template <class Handler>
class BeastHandler {
 public:
  BeastHandler(Checkpoint checkpoint, Handler handler)
      : checkpoint_(std::move(checkpoint)), handler_(std::move(handler)) {}

  /// What to send. It suspends only if it has to wait. A handler's exception counts as a 500, and
  /// is passed on unless a fallback stands in. Borrows its arguments and this object until it ends.
  boost::asio::awaitable<BeastResponse> operator()(BeastRequest& request,
                                                   std::string_view peer) const {
    BeastPassage steps(checkpoint_, request, peer);
    Passage& passage = *steps.passage_;
    bool is_admitted = false;
    if (steps.started(passage.start_deciding())) {
      is_admitted = passage.enter();
    } else {
      is_admitted = co_await steps.await_admission();
    }
    if (!is_admitted) co_return steps.refusal();

    BeastResponse response;
    std::exception_ptr exception;
    try {
      using Returned = decltype(detail::call_handler(handler_, passage.permit(), request));
      if constexpr (std::convertible_to<Returned, BeastResponse>) {
        response = detail::call_handler(handler_, passage.permit(), request);
      } else {
        response = co_await detail::call_handler(handler_, passage.permit(), request);
      }
    } catch (...) {
      exception = std::current_exception();
    }
    const bool is_concluded = exception ? steps.started(passage.start_concluding({.status = 500}))
                                        : steps.start_finishing(response);
    if (!is_concluded) co_await steps.await_conclusion();
    if (exception && !passage.own_reply()) std::rethrow_exception(exception);
    if (exception) passage.log_exception(exception);
    steps.amend(response);
    co_return response;
  }

 private:
  Checkpoint checkpoint_;
  Handler handler_;
};

}  // namespace sluice
