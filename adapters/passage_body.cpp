// What a passage does about a body or parameters that the framework has read in its own way.
#include <algorithm>
#include <iterator>
#include <limits>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sluice/passage.hpp>

#include "guard/ruleset.hpp"
#include "key/headers.hpp"
#include "key/param.hpp"
#include "text/header_value.hpp"

namespace sluice {
namespace {

std::string_view boundary_of(std::span<const Field> headers) {
  detail::HeaderParameters parameters(detail::find_header(headers, "Content-Type").text);
  while (const std::optional<Field> parameter = parameters.next()) {
    if (detail::equals_ignoring_case(parameter->name, "boundary")) return parameter->value;
  }
  return {};
}

std::string multipart_body(std::span<const FormPart> parts, std::string_view boundary) {
  std::string body;
  const auto out = std::back_inserter(body);
  for (const FormPart& part : parts) {
    fmt::format_to(out, "--{}\r\nContent-Disposition: form-data; name=\"{}\"", boundary, part.name);
    if (!part.filename.empty()) {
      // In hexadecimal, as it only has to tell requests apart.
      fmt::format_to(out, "; filename=\"{:02x}\"",
                     fmt::join(std::as_bytes(std::span(part.filename)), ""));
    }
    if (!part.type.empty()) fmt::format_to(out, "\r\nContent-Type: {}", part.type);
    body.append("\r\n\r\n").append(part.content).append("\r\n");
  }
  fmt::format_to(out, "--{}--\r\n", boundary);
  return body;
}

/// The names of the parameters on whose values a policy acts.
std::vector<std::string> keyed_params(const detail::Plan& plan) {
  std::vector<std::string> names;
  const auto add = [&](const detail::KeyExpression& key) {
    for (const detail::KeyField& field : key.fields()) {
      if (field.kind == detail::FieldKind::param && std::ranges::count(names, field.name) == 0)
        names.push_back(field.name);
    }
  };
  for (const detail::PlannedLimit& limit : plan.limits) {
    if (!limit.given.dry_run) add(limit.key);
  }
  for (const detail::PlannedClaim* claim : {&plan.idempotent, &plan.lock, &plan.place}) {
    if (claim->key) add(*claim->key);
  }
  std::ranges::for_each(plan.lists.keys(), add);
  return names;
}

std::optional<Rejection> check_param(const HttpRequest& request, const std::string& name,
                                     std::string_view handlers_value) {
  detail::KeyBuffer handlers;
  if (!detail::append_value(handlers, handlers_value, {}, {}).is_found()) return std::nullopt;
  detail::KeyBuffer counted;
  detail::FieldReading reading = detail::append_param(counted, {.http = &request}, name, {});
  if (reading.is_found() && detail::text_of(counted) == detail::text_of(handlers))
    return std::nullopt;
  if (!reading.is_refused()) {
    reading = detail::FieldReading::refused(
        "the request", "gives it in a way that has two readings; send it once, percent-encoded");
  }
  return Rejection{.reason = reading.reason,
                   .message = fmt::format("param.{} cannot be read: {} {}", name, reading.source,
                                          reading.problem)};
}

}  // namespace

bool Passage::reads_body_of(std::size_t bytes) {
  if (permit_) return false;
  if (auto rejection = route_.check_body_size(bytes)) permit_.emplace(std::move(*rejection));
  return !permit_ && route_.needs_body();
}

void Passage::set_body(std::string body) {
  body_ = std::move(body);
  request_.body = body_;
}

void Passage::set_parts(std::span<const FormPart> parts) {
  std::size_t bytes = 0;
  for (const FormPart& part : parts) bytes += part.content.size();
  if (parts.empty() || !reads_body_of(bytes)) return;
  set_body(multipart_body(parts, boundary_of(headers_)));
  compare_params([&](const std::string& name) {
    const auto found = std::ranges::find(parts, name, &FormPart::name);
    return found == parts.end() ? std::string() : std::string(found->content);
  });
}

void Passage::forgo_body() {
  if (permit_ || !needs_body()) return;
  if (!detail::RouteAccess::of(route_).refuse_if_body_is_required())
    return void(reads_body_of(std::numeric_limits<std::size_t>::max()));
  refuse(
      {.reason = Reason::unsupported,
       .message = "A rule must read the request body, and this server streams it to its handler."});
}

void Passage::compare_params(const std::function<std::string(const std::string&)>& value_of) {
  if (!reads_body_of(request_.body.size())) return;
  const auto& route = detail::RouteAccess::of(route_);
  for (const detail::RouteMatch& match : route.matched.matches) {
    if (match.presumed) continue;
    for (const std::string& name : keyed_params(route.plan(match))) {
      std::optional<Rejection> rejection = check_param(request_, name, value_of(name));
      if (!rejection) continue;
      rejection->policy = route.plan(match).name;
      return refuse(std::move(*rejection));
    }
  }
}

}  // namespace sluice
