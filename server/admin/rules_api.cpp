#include <fmt/format.h>

#include "admin/api.hpp"

namespace sluice::server::admin {
namespace {

const char* source_name(Revision::Source source) {
  return source == Revision::Source::file ? "file" : "edit";
}

Json revision_json(const Revision& revision) {
  return {{"version", revision.version},
          {"policies", revision.policies},
          {"source", source_name(revision.source)},
          {"time", in_ms(revision.time)},
          {"note", revision.note}};
}

int status_for(RulesError::Kind kind) {
  switch (kind) {
    case RulesError::Kind::conflict:
      return 409;
    case RulesError::Kind::unknown_version:
      return 404;
    case RulesError::Kind::read_only:
      return 403;
    case RulesError::Kind::unavailable:
      return 503;
    case RulesError::Kind::invalid:
      break;
  }
  return 422;
}

LiveRules::Change change_in(const Request& request) {
  return {request.text("expected_version"), request.optional_text("note")};
}

/// `deed` is like "edited the policies".
HttpReply conclude(const Api& api, Request& request, const std::optional<RulesError>& error,
                   std::string_view deed) {
  if (error && error->kind == RulesError::Kind::unavailable)
    request.record(api, fmt::format("may have {}, but Redis failed", deed));
  if (error) throw Problem(status_for(error->kind), error->problem, error->line);
  request.record(
      api, fmt::format("{}; version {} is in force", deed, api.live.in_force().revision.version));
  return get_rules(api, request);
}

}  // namespace

Json summary_of(const RulesInForce& rules) {
  return {{"version", rules.revision.version},
          {"source", source_name(rules.revision.source)},
          {"time", in_ms(rules.revision.time)},
          {"file_version", rules.file_version},
          {"shared", rules.is_shared},
          {"failure", rules.failure ? Json(rules.failure->problem) : Json()}};
}

HttpReply get_rules(const Api& api, Request& /*request*/) {
  const RulesInForce rules = api.live.in_force();
  Json body = revision_json(rules.revision);
  body.update(summary_of(rules));
  body["file"] = rules.file;
  return json_reply(body);
}

HttpReply put_rules(const Api& api, Request& request) {
  request.allow_only({"policies", "expected_version", "note"});
  const std::string policies = request.text("policies");
  return conclude(api, request, api.live.apply(policies, change_in(request)),
                  "edited the policies");
}

HttpReply check_rules(const Api& api, Request& request) {
  request.allow_only({"policies"});
  const std::optional<RulesError> error = api.live.check(request.text("policies"));
  return json_reply({{"valid", !error},
                     {"problem", error ? Json(error->problem) : Json()},
                     {"line", error && error->line > 0 ? Json(error->line) : Json()}});
}

HttpReply get_history(const Api& api, Request& /*request*/) {
  Json revisions = Json::array();
  for (const Revision& revision : api.live.history()) revisions.push_back(revision_json(revision));
  return json_reply({{"revisions", std::move(revisions)}});
}

HttpReply roll_back_rules(const Api& api, Request& request) {
  request.allow_only({"version", "expected_version", "note"});
  const std::string version = request.text("version");
  return conclude(api, request, api.live.roll_back(version, change_in(request)), "rolled back");
}

HttpReply reload_rules(const Api& api, Request& request) {
  return conclude(api, request, api.live.reload(), "reloaded the rule file");
}

}  // namespace sluice::server::admin
