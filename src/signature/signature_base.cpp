#include "signature/signature_base.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "key/form.hpp"
#include "key/headers.hpp"
#include "rules/path.hpp"
#include "signature/structured_field.hpp"

namespace sluice::detail {
namespace {

Origin origin_at(std::string_view scheme, std::string_view host) {
  const std::string_view default_port = scheme == "https" ? ":443" : ":80";
  if (host.ends_with(default_port)) host.remove_suffix(default_port.size());
  return {scheme, lower_case(host)};
}

/// Empty unless `target` is a whole URL.
std::string_view host_in(std::string_view target) {
  const std::size_t mark = target.find("://");
  if (target.starts_with('/') || mark == target.npos) return {};
  target.remove_prefix(mark + 3);
  return target.substr(0, target.find_first_of("/?"));
}

std::optional<std::string> value_of(std::string_view component, const HttpRequest& request,
                                    const Origin& origin) {
  if (!component.starts_with('@')) return structured::joined(request.headers, component);
  if (component == "@method") return std::string(request.method);
  if (component == "@authority") return origin.authority;
  if (component == "@scheme") return std::string(origin.scheme);
  if (component == "@query") return fmt::format("?{}", query_of(request.target));

  const std::optional<std::string_view> path = path_of(request.target);
  if (!path) return std::nullopt;
  const std::string_view query =
      request.target.substr(std::min(request.target.find('?'), request.target.size()));
  if (component == "@path") return std::string(*path);
  if (component == "@request-target") return fmt::format("{}{}", *path, query);
  if (component == "@target-uri") {
    return fmt::format("{}://{}{}{}", origin.scheme, origin.authority, *path, query);
  }
  return std::nullopt;
}

}  // namespace

std::vector<Origin> origins_of(const HttpRequest& request, std::string_view configured) {
  const auto scheme_of = [](std::string_view url) {
    return starts_with_ignoring_case(url, "http:") ? "http" : "https";
  };
  if (!configured.empty()) return {origin_at(scheme_of(configured), host_in(configured))};

  const SoleValue header = find_header(request.headers, "Host");
  const std::string_view host = header.text.empty() ? host_in(request.target) : header.text;
  if (host.empty() || header.disagrees) return {};
  const std::string_view likelier = scheme_of(request.target);
  return {origin_at(likelier, host), origin_at(likelier == "http" ? "https" : "http", host)};
}

SignatureBase signature_base(const HttpRequest& request, const Origin& origin,
                             std::span<const std::string> components, std::string_view parameters) {
  SignatureBase base;
  for (const std::string& component : components) {
    const std::optional<std::string> value = value_of(component, request, origin);
    // A line break would let one value pose as several components.
    if (!value || value->find('\n') != std::string::npos) return {.missing = component};
    base.text.append("\"").append(component).append("\": ").append(*value).append("\n");
  }
  base.text.append("\"@signature-params\": ").append(parameters);
  return base;
}

}  // namespace sluice::detail
