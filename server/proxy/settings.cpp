#include "proxy/settings.hpp"

#include <sluice/error.hpp>

#include "rules/address.hpp"
#include "rules/field_check.hpp"
#include "tls/context.hpp"

namespace sluice::server {
namespace {

void add_authorities(const Rules& rules, std::map<std::string, TlsContext>& authorities) {
  const auto add = [&](const std::optional<Upstream>& upstream, const std::string& field) {
    if (!upstream || !detail::is_https(upstream->url) || authorities.contains(upstream->ca_file))
      return;
    authorities[upstream->ca_file] =
        detail::within(field, [&] { return detail::client_tls(upstream->ca_file); });
  };
  add(rules.upstream, "upstream");
  for (const auto& [name, policy] : rules.policies)
    add(policy.upstream, "policies." + name + ".upstream");
}

}  // namespace

Listening listening_of(const Rules& rules, Port port) {
  const auto of = [](const char* section, const auto& listener) {
    return listener ? Listening{section, listener->listen, listener->tls} : Listening{section};
  };
  switch (port) {
    case Port::admin:
      return of("admin.", rules.admin);
    case Port::gateway:
      return of("gateway.", rules.gateway);
    case Port::tokens:
      return of("token_service.", rules.token_service);
    case Port::proxy:
      break;
  }
  return {"", rules.listen, rules.tls};
}

std::string pool_name(const Upstream& upstream) {
  if (upstream.ca_file.empty() && upstream.server_name.empty()) return upstream.url;
  return upstream.url + ' ' + upstream.server_name + ' ' + upstream.ca_file;
}

Settings::Settings(const Rules& rules, const std::vector<Port>& ports)
    : timeouts(rules.timeouts), rewriter(rules) {
  if (rules.upstream) pool_names.insert(pool_name(*rules.upstream));
  for (const auto& [name, policy] : rules.policies) {
    if (policy.upstream) pool_names.insert(pool_name(*policy.upstream));
  }
  for (const Port port : ports) {
    if (port == Port::proxy) add_authorities(rules, authorities);
    const Listening listening = listening_of(rules, port);
    if (!listening.tls) continue;
    certificates[port] =
        detail::within(listening.section + "tls", [&] { return listener_tls(*listening.tls); });
  }
}

}  // namespace sluice::server
