#include "guard/fallback.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include <fmt/format.h>

#include "guard/ending.hpp"
#include "guard/reply.hpp"
#include "guard/stored_reply.hpp"
#include "guard/work_record.hpp"
#include "key/headers.hpp"
#include "text/ascii.hpp"

namespace sluice::detail {
namespace {

/// An application may know its callers by a header of its own, which is then likely named so.
constexpr auto telling_words = std::to_array<std::string_view>(
    {"account", "auth", "cert", "credential", "host", "jwt", "key", "method", "secret", "session",
     "tenant", "token", "uid", "user"});

HttpReply fixed_reply(const FixedReply& given) {
  HttpReply reply{.status = given.status, .body = given.body};
  bool needs_type = !given.body.empty();
  for (const auto& [name, value] : given.headers) {
    reply.headers += fmt::format("{}: {}\r\n", name, value);
    needs_type &= !equals_ignoring_case(name, "Content-Type");
  }
  if (needs_type) {
    const std::string_view text = trim_blanks(given.body);
    const bool is_json = text.starts_with('{') || text.starts_with('[');
    reply.headers += fmt::format("Content-Type: {}; charset=utf-8\r\n",
                                 is_json ? "application/json" : "text/plain");
  }
  reply.headers += "Sluice-Fallback: reply\r\n";
  return reply;
}

/// The values of every line of this name, each followed by a comma.
std::string joined(std::span<const Field> headers, std::string_view name) {
  std::string list;
  for (const Field& header : headers) {
    if (equals_ignoring_case(header.name, name)) list.append(header.value) += ',';
  }
  return list;
}

bool says_no_store(std::span<const Field> headers) {
  return lower_case(joined(headers, "Cache-Control")).find("no-store") != std::string::npos;
}

bool has_body(const HttpRequest& request) {
  const std::string_view length = find_header(request.headers, "Content-Length").text;
  return !request.body.empty() || (!length.empty() && length != "0") ||
         !find_header(request.headers, "Transfer-Encoding").text.empty();
}

Digest variant_of(const HttpRequest& request, std::string_view varies_by) {
  Sha256 hash;
  while (!varies_by.empty())
    hash.add_item(joined(request.headers, trim_blanks(take_until(varies_by, ','))));
  return hash.finish();
}

/// Whether a reply leaves the last good one as true as it was.
bool is_inconclusive(int status) {
  return status < 200 || status == 206 || status == 304 || status == 408 || status == 429 ||
         status >= 500;
}

}  // namespace

bool may_hide_failure(const HttpResponse& response, const std::optional<Failure>& failure) {
  return failure && response.status < 300 && ending_of(response, failure).work != Outcome::success;
}

PlannedFallback::PlannedFallback(const Fallback& given, const Context& context,
                                 std::vector<std::string> caller_headers)
    : context_(&context), caller_headers_(std::move(caller_headers)), when_(given.when) {
  for (const std::string& method : given.methods) methods_ |= method_named(method);
  if (given.reply) fixed_ = fixed_reply(*given.reply);
  if (given.last_good) last_good_ = std::make_shared<LastGood>(to_micros(*given.last_good));
}

void PlannedFallback::take_over(const PlannedFallback& earlier) {
  if (remembers() && earlier.remembers() && caller_headers_ == earlier.caller_headers_ &&
      last_good_->lifetime() == earlier.last_good_->lifetime())
    last_good_ = earlier.last_good_;
}

bool PlannedFallback::tells_callers_apart(std::string_view header) const {
  const std::string name = lower_case(header);
  const auto holds = [&](std::string_view word) { return name.find(word) != std::string::npos; };
  const Field field{header, "sent"};
  const auto is_it = [&](const std::string& listed) {
    return !find_header_loosely({&field, 1}, listed).text.empty();
  };
  return std::ranges::any_of(telling_words, holds) || std::ranges::any_of(caller_headers_, is_it);
}

std::optional<Digest> PlannedFallback::key_of(const HttpRequest& request,
                                              std::string_view app) const {
  if (!last_good_ || (request.method != "GET" && request.method != "HEAD") || has_body(request))
    return std::nullopt;
  const Call call{.http = &request};
  KeyReader reader(context_->keys, call);
  KeyBuffer caller;
  // A lookup's answer may not be at hand, but the session that it is asked about is in the key.
  if (!context_->keys.lookup() && append_identity(reader, caller) != KeyStatus::found)
    return std::nullopt;
  // A cookie proves nothing: many callers may send the same `lang=en`.
  static const KeyExpression address("ip");
  if (caller.size() == 0 && app.empty()) reader.append(address, OnMissing::shared, {}, caller);
  append_anonymous(reader, call, caller);
  Sha256 hash;
  hash.add_item(request.method).add_item(request.target).add_item(app).add_item(text_of(caller));
  for (const Field& header : request.headers) {
    if (tells_callers_apart(header.name))
      hash.add_item(lower_case(header.name)).add_item(header.value);
  }
  return hash.finish();
}

void PlannedFallback::remember(const HttpRequest& request, std::string_view app,
                               const HttpResponse& response) const {
  const std::optional<Digest> key =
      is_inconclusive(response.status) ? std::nullopt : key_of(request, app);
  if (!key) return;
  std::string varies_by = joined(response.headers, "Vary");
  if (!joined(response.headers, "Content-Encoding").empty()) varies_by += "Accept-Encoding";
  const bool may_keep =
      response.status < 300 && response.body && response.body->size() <= LastGood::max_body &&
      varies_by.find('*') == std::string::npos && joined(response.headers, "Set-Cookie").empty() &&
      !says_no_store(response.headers) && !says_no_store(request.headers);
  if (!may_keep) return last_good_->forget(*key);
  const Digest variant = variant_of(request, varies_by);
  last_good_->keep(*key, {store_reply(response).value(), std::move(varies_by), variant,
                          context_->runtime->scheduler.now()});
}

std::optional<HttpReply> PlannedFallback::stale_reply(const HttpRequest& request,
                                                      std::string_view app) const {
  const std::optional<Digest> key = key_of(request, app);
  if (!key) return std::nullopt;
  const Micros now = context_->runtime->scheduler.now();
  const auto kept = last_good_->find(*key, now);
  if (!kept || kept->variant != variant_of(request, kept->varies_by)) return std::nullopt;
  HttpReply reply = replay_reply(kept->stored);
  drop_headers(reply.headers, {"Idempotent-Replayed", "Age"});
  reply.headers += fmt::format("Sluice-Fallback: last_good\r\nAge: {}\r\n",
                               std::max<Micros>(now - kept->kept_at, 0) / 1'000'000);
  return reply;
}

std::optional<HttpReply> PlannedFallback::answer(const HttpRequest& request, std::string_view app,
                                                 Trigger trigger) const {
  if (std::ranges::find(when_, trigger) == when_.end() ||
      (method_named(request.method) & methods_) == 0)
    return std::nullopt;
  if (std::optional<HttpReply> stale = stale_reply(request, app)) return stale;
  return fixed_;
}

}  // namespace sluice::detail
