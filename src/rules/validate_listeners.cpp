#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "rules/address.hpp"
#include "rules/field_check.hpp"
#include "rules/validate.hpp"
#include "tls/context.hpp"

namespace sluice::detail {
namespace {

constexpr std::size_t shortest_token = 16;

void validate_token(const std::string& token) {
  constexpr std::string_view remedy = "make one with: openssl rand -hex 32";
  if (token.empty()) {
    throw ConfigError("token",
                      fmt::format("is needed, such as token: {{ env: NAME }}; {}", remedy));
  }
  if (token.size() < shortest_token) {
    throw ConfigError("token", fmt::format("is under {} characters, so it could be guessed; {}",
                                           shortest_token, remedy));
  }
  if (!std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; })) {
    throw ConfigError("token",
                      fmt::format("holds a space or a character that is not ASCII, so it would not "
                                  "arrive whole in a header; {}",
                                  remedy));
  }
}

void validate_tls(const std::optional<Tls>& tls) {
  if (!tls) return;
  if (tls->cert_file.empty() || tls->key_file.empty())
    throw ConfigError("tls", "needs both cert_file and key_file; give the PEM file of each");
  within("tls", [&] { (void)server_tls(tls->cert_file, tls->key_file); });
}

void require_listen(const std::string& listen, int usual_port) {
  if (!listen.empty()) return;
  throw ConfigError(
      "", fmt::format("has no listen; add one, such as listen: 127.0.0.1:{}", usual_port));
}

void validate_ports(const Rules& rules) {
  std::vector<std::pair<std::string, HostPort>> taken;
  for (const auto& [field, listen] : listeners_of(rules)) {
    const HostPort address = within(field, [&, &text = listen] { return listen_address(text); });
    for (const auto& [other, other_address] : taken) {
      if (address.port != 0 && (reaches(address, other_address) || reaches(other_address, address)))
        throw ConfigError(field,
                          fmt::format("is the address of {} too; give each its own port", other));
    }
    taken.emplace_back(field, address);
  }
}

}  // namespace

void validate_listeners(const Rules& rules) {
  validate_tls(rules.tls);
  if (rules.tls && rules.listen.empty())
    throw ConfigError("tls", "is for the proxy, which has no listen; add one, or move tls");
  if (const auto& admin = rules.admin) {
    within("admin", [&] {
      require_listen(admin->listen, 9090);
      validate_token(admin->token);
      validate_tls(admin->tls);
    });
  }
  if (const auto& gateway = rules.gateway) {
    within("gateway", [&] {
      require_listen(gateway->listen, 8081);
      if (!gateway->kind) throw ConfigError("", "has no kind; add nginx, traefik, caddy or envoy");
      validate_tls(gateway->tls);
    });
  }
  if (const auto& tokens = rules.token_service) {
    within("token_service", [&] {
      if (tokens->grpc_listen.empty()) require_listen(tokens->listen, 8082);
      validate_token(tokens->token);
      validate_tls(tokens->tls);
    });
  }
  validate_ports(rules);
}

}  // namespace sluice::detail

std::vector<std::pair<std::string, std::string>> sluice::listeners_of(const Rules& rules) {
  std::vector<std::pair<std::string, std::string>> listeners = {{"listen", rules.listen}};
  if (rules.admin) listeners.emplace_back("admin.listen", rules.admin->listen);
  if (rules.gateway) listeners.emplace_back("gateway.listen", rules.gateway->listen);
  if (rules.token_service) {
    listeners.emplace_back("token_service.listen", rules.token_service->listen);
    listeners.emplace_back("token_service.grpc_listen", rules.token_service->grpc_listen);
  }
  std::erase_if(listeners, [](const auto& listener) { return listener.second.empty(); });
  return listeners;
}
