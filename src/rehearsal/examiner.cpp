#include "rehearsal/examiner.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include "text/ascii.hpp"

namespace sluice::detail {
namespace {

std::string_view logged_value(const LoggedRequest& logged, std::string_view name) {
  for (const Field& field : std::views::reverse(logged.fields)) {
    if (field.name == name && !trim_blanks(field.value).empty()) return trim_blanks(field.value);
  }
  return {};
}

}  // namespace

Examiner::Examiner(const Rules& rules, const RehearsalOptions& options)
    : log_names_users_(options.log_names_users),
      client_header_(
          lower_case(rules.client_ip_header.value_or(std::string(forwarded_for_header)))),
      user_header_(rules.user ? lower_case(rules.user->header) : ""),
      proxies_(rules.trusted_proxies.value_or(std::vector<std::string>()), client_header_),
      listed_headers_(listed_headers(rules)),
      headers_(listed_headers_) {
  listed_headers_.resize(std::min(listed_headers_.size(), Evidence().headers.size()));
  if (rules.trusted_proxies && !rules.trusted_proxies->empty()) {
    headers_.insert(headers_.end(), {client_header_, std::string(forwarded_for_header)});
    if (!user_header_.empty()) headers_.push_back(user_header_);
  }
  for (const auto& [name, policy] : rules.policies) {
    for (const Limit& limit : policy.limits) {
      const KeyExpression key(limit.key);
      for (const KeyField& field : key.fields()) {
        if (field.kind == FieldKind::header) headers_.push_back(field.name);
        if (field.kind == FieldKind::cookie) headers_.emplace_back("cookie");
      }
    }
  }
  std::ranges::sort(headers_);
  headers_.erase(std::unique(headers_.begin(), headers_.end()), headers_.end());
}

Examiner::Peer Examiner::kind_of(std::string_view peer) {
  if (peer.empty() || peer.starts_with("unix:")) return Peer::nameless;
  if (peer == last_proxy_) return Peer::proxy;
  const std::optional<Address> address = Address::parse(peer);
  if (!address) return Peer::name;
  if (!proxies_.trusts(*address)) return Peer::address;
  last_proxy_ = peer;
  return Peer::proxy;
}

Examiner::Result Examiner::examine(const LoggedRequest& logged) {
  Result result{.evidence = {.has_status = logged.status != 0 && !logged.is_masked,
                             .in_whole_seconds = logged.in_whole_seconds,
                             .is_masked = logged.is_masked},
                .user = logged.is_masked ? logged_value(logged, "user") : logged.user};
  Evidence& evidence = result.evidence;
  const Peer peer = kind_of(logged.peer);
  if (peer == Peer::nameless) {
    evidence.client = Evidence::Client::hidden;
  } else if (peer == Peer::name || logged.is_masked) {
    evidence.client = Evidence::Client::name;
  } else if (peer == Peer::proxy) {
    evidence.lacks_client_header = logged_value(logged, client_header_).empty();
    if (evidence.lacks_client_header && logged_value(logged, forwarded_for_header).empty())
      evidence.client = Evidence::Client::hidden;
    if (const std::string_view named = logged_value(logged, user_header_); !named.empty())
      result.user = named;
  }
  evidence.has_user = log_names_users_ || !result.user.empty();
  for (std::size_t i = 0; i < listed_headers_.size(); ++i)
    evidence.headers[i] = !logged_value(logged, listed_headers_[i]).empty();
  return result;
}

HttpRequest request_of(const LoggedRequest& logged) {
  // Nearly every OPTIONS is a browser's preflight, whose marks a log lacks. A decision log has
  // none.
  static constexpr std::array<Field, 2> preflight{
      {{"Origin", "null"}, {"Access-Control-Request-Method", "OPTIONS"}}};
  HttpRequest request{.method = logged.method, .target = logged.target, .peer = logged.peer};
  if (logged.is_masked) return request;
  request.headers = logged.fields;
  if (logged.method == "OPTIONS") request.headers = preflight;
  return request;
}

std::optional<std::string> stand_in_value(const LoggedRequest& logged, FieldKind kind,
                                          std::string_view name, Evidence::Client client) {
  if (kind == FieldKind::ip)
    return client == Evidence::Client::name ? std::optional(std::string(logged.peer))
                                            : std::nullopt;
  if (logged.is_masked) return std::string(logged_value(logged, name));
  // What is left is `request`, which is whole only for a method that has no body.
  if (logged.method != "GET" && logged.method != "HEAD") return std::nullopt;
  return fmt::format("{} {}", logged.method, logged.target);
}

}  // namespace sluice::detail
