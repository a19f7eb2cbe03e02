#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <crow/http_request.h>
#include <crow/http_response.h>
#include <sluice/passage.hpp>

// For Crow. A decision that needs the network blocks the connection's thread: Crow's middleware
// cannot suspend, and Crow 1.3 frees a connection in the middle of a reply that is ended later.
namespace sluice {
namespace detail {

inline HttpRequest crow_view(const crow::request& request) {
  return {.method = crow::method_strings[static_cast<unsigned>(request.method)],
          .target = request.raw_url,
          .body = request.body,
          .peer = request.remote_ip_address};
}

/// Crow hashes each letter of a name through a locale, which costs more than a whole decision. A
/// copy of a map keeps its hashes, so each thread hashes Sluice's few names once.
inline void add_crow_quota(std::string_view lines, crow::ci_map& headers) {
  if (lines.empty()) return;
  thread_local crow::ci_map hashed;
  crow::ci_map added = hashed;
  while (!lines.empty()) {
    const Field header = take_header(lines);
    const auto known = std::ranges::find(added, header.name, &crow::ci_map::value_type::first);
    if (known != added.end()) {
      known->second = header.value;
    } else {
      hashed.emplace(header.name, "");
      headers.emplace(header.name, header.value);
    }
  }
  std::erase_if(added, [](const auto& header) { return header.second.empty(); });
  headers.merge(added);
}

inline void write_crow_reply(HttpReply& reply, crow::response& response) {
  const bool is_head = std::exchange(response.skip_body, false);
  const bool has_ended = response.is_completed();
  crow::response made(reply.status, std::move(reply.body));
  for (std::string_view lines = reply.headers; !lines.empty();) {
    const Field header = take_header(lines);
    made.headers.emplace(header.name, header.value);
  }
  // Crow's own way with HEAD works only for a reply that its handler ends.
  if (is_head)
    made.set_header("Content-Length", std::to_string(std::exchange(made.body, {}).size()));
  if (has_ended) made.end();
  response = std::move(made);
}

/// Whether the handler is to run. If not, `response` is what to send.
inline bool enter_crow(Passage& passage, const crow::request& request, crow::response& response) {
  if (passage.needs_body()) {
    const auto text = [](const char* value) { return std::string(value != nullptr ? value : ""); };
    passage.compare_params([&](const auto& name) { return text(request.url_params.get(name)); });
    passage.compare_params(
        [&](const auto& name) { return text(request.get_body_params().get(name)); });
  }
  passage.decide();
  if (passage.enter()) return true;
  write_crow_reply(*passage.own_reply(), response);
  return false;
}

inline void conclude_crow(Passage& passage, crow::response& response) {
  if (!passage.reads_reply(response.code)) return;
  const std::vector<Field> headers = fields_of(response.headers);
  HttpResponse shown{.status = response.code, .headers = headers};
  if (!response.is_static_type()) shown.body = response.body;
  passage.conclude(shown);
}

inline void amend_crow(Passage& passage, crow::response& response) {
  if (passage.own_reply()) return write_crow_reply(*passage.own_reply(), response);
  std::erase_if(response.headers,
                [&](const auto& header) { return passage.overrides(header.first); });
  add_crow_quota(passage.added_headers(), response.headers);
}

}  // namespace detail

/// Puts every route of an app behind a checkpoint:
/// `crow::App<sluice::CrowMiddleware> app(sluice::CrowMiddleware{engine});`
class CrowMiddleware {
 public:
  // NOLINTNEXTLINE(readability-identifier-naming): Crow asks for this name.
  struct context {
    /// For a handler, which finds this with `app.get_context<sluice::CrowMiddleware>(request)`.
    [[nodiscard]] Permit& permit() const { return passage->permit(); }

    std::unique_ptr<Passage> passage;
  };

  explicit CrowMiddleware(Checkpoint checkpoint) : checkpoint_(std::move(checkpoint)) {}

  void before_handle(crow::request& request, crow::response& response, context& state) const {
    auto passage = std::make_unique<Passage>(checkpoint_, detail::crow_view(request),
                                             fields_of(request.headers));
    if (!detail::enter_crow(*passage, request, response)) return response.end();
    state.passage = std::move(passage);
  }

  void after_handle(crow::request& /*request*/, crow::response& response, context& state) const {
    const std::unique_ptr<Passage> passage = std::move(state.passage);
    if (!passage) return;
    detail::conclude_crow(*passage, response);
    detail::amend_crow(*passage, response);
  }

 private:
  Checkpoint checkpoint_;
};

/// `handler` behind `checkpoint`, for `CROW_ROUTE`. It takes the request, the route's arguments and
/// perhaps the `Permit&`, and returns whatever makes a `crow::response`.
template <class Handler>
[[nodiscard]] auto crow_handler(Checkpoint checkpoint, Handler handler) {
  return [checkpoint = std::move(checkpoint), handler = std::move(handler)](
             const crow::request& request, crow::response& response, auto&&... arguments) -> void {
    Passage passage(checkpoint, detail::crow_view(request), fields_of(request.headers));
    if (detail::enter_crow(passage, request, response)) {
      const auto run = [&] {
        response = crow::response(detail::call_handler(
            handler, passage.permit(), request, std::forward<decltype(arguments)>(arguments)...));
      };
      if (passage.perform(run)) detail::conclude_crow(passage, response);
      detail::amend_crow(passage, response);
    }
    response.end();
  };
}

}  // namespace sluice
