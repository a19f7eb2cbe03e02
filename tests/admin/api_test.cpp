#include <set>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <yaml-cpp/yaml.h>

#include "admin/openapi.hpp"
#include "admin/operations.hpp"
#include "admin/served.hpp"
#include "redis/servers.hpp"
#include "text/ascii.hpp"

// Holds openapi.yaml to the routes and the replies of a running node.
namespace sluice::test {
namespace {

using testing::HasSubstr;

Json json_of(const YAML::Node& node) {
  if (node.IsScalar()) return node.Scalar();
  Json json = node.IsMap() ? Json::object() : Json::array();
  for (const auto& item : node)
    (node.IsMap() ? json[item.first.Scalar()] : json.emplace_back()) =
        json_of(node.IsMap() ? item.second : YAML::Node(item));
  return json;
}

class OpenApi : public testing::Test {
 protected:
  /// With its references followed and its `allOf` merged.
  Json resolved(const Json& schema) const {
    if (schema.contains("$ref"))
      return resolved(spec.at(Json::json_pointer(schema["$ref"].get<std::string>().substr(1))));
    Json whole = schema;
    for (const Json& reference : schema.value("allOf", Json::array())) {
      const Json part = resolved(reference);
      whole["type"] = part.at("type");
      whole["properties"].update(part.at("properties"));
      for (const Json& name : part.at("required")) whole["required"].push_back(name);
    }
    return whole;
  }

  /// A member that the text leaves out is a fault too.
  void expect_fit(const Json& value, const Json& given, const std::string& place) {
    const Json schema = resolved(given);
    if (value.is_null()) {
      EXPECT_EQ(schema.value("nullable", ""), "true") << place;
      return;
    }
    ASSERT_EQ(value.is_number_integer() ? "integer" : value.type_name(), schema.at("type"))
        << place;
    if (schema.contains("enum")) {
      EXPECT_THAT(schema["enum"], testing::Contains(value)) << place;
    }
    for (const Json& name : schema.value("required", Json::array()))
      EXPECT_TRUE(value.contains(name)) << place << " lacks " << name;
    if (!value.is_structured()) return;
    for (const auto& member : value.items()) {
      const Json& inner = value.is_array() ? schema.at("items")
                          : schema.contains("additionalProperties")
                              ? schema["additionalProperties"]
                              : schema.at("properties").at(member.key());
      expect_fit(member.value(), inner, place + "." + member.key());
    }
  }

  Json call(const std::string& line, int status = 200, const Json& body = {}) {
    std::string_view path = line;
    const std::string method = detail::lower_case(detail::take_until(path, ' '));
    const Json& operation = spec.at("paths").at(std::string(path)).at(method);
    const HttpMessage reply =
        node.api(line, body, operation.contains("security") ? "" : admin_token);
    EXPECT_EQ(reply.status(), status) << line << ": " << reply.body;
    const std::string header = reply.header("Content-Type").value();
    const std::string type = header.substr(0, header.find(';'));
    const Json content =
        resolved(operation.at("responses").at(status == 200 ? "200" : "default")).at("content");
    Json answer = type.ends_with("json") ? Json::parse(reply.body) : Json(reply.body);
    expect_fit(answer, content.at(type).at("schema"), line);
    if (status != 200) return answer;
    EXPECT_EQ(operation.contains("requestBody"), !body.is_null()) << line;
    if (!body.is_null())
      expect_fit(body, operation["requestBody"]["content"]["application/json"]["schema"], line);
    called.insert(method + " " + std::string(path));
    return answer;
  }

  const Json spec = json_of(YAML::Load(std::string(server::admin::openapi_text())));
  std::set<std::string> called;
  const RedisServer redis;
  const Served node{"store: {redis: '" + redis.url() + R"(', prefix: s, timeout: 20s}
policies:
  p:
    match: /p
    deny: [192.0.2.1]
    limits: [{key: ip, count: 1, per: 1h}, {key: param.a + param.b}]
    idempotent: {key: param.a}
    lock: {key: param.a}
    upstream: {breaker: {}}
)"};
};

TEST_F(OpenApi, DescribesEveryRouteAndItsReplies) {
  for (const int status : {200, 429}) EXPECT_EQ(node.request("POST /p?a=1").status(), status);
  redis.ask({"HSET", "s:v1:lock:p:1", "node:1:5:7@web", "1"});
  const Json caller = {
      {"fields", {{"ip", "203.0.113.5"}, {"a", "1"}}}, {"policy", "p"}, {"related", true}};
  for (const char* line :
       {"GET /healthz", "GET /readyz", "GET /api/nodes", "POST /api/rules/reload"})
    call(line);
  EXPECT_THAT(call("GET /metrics").dump(), HasSubstr("sluice_"));
  EXPECT_EQ(call("GET /api/openapi.yaml"), server::admin::openapi_text());
  const Json fleet = call("GET /api/status")["fleet"];
  EXPECT_EQ(fleet["most_refused"][0]["fields"]["ip"], "203.0.113.5");
  EXPECT_EQ(fleet["breakers"][0]["state"], "closed");
  EXPECT_EQ(fleet["policies"][0]["match"][0], "/p");
  EXPECT_EQ(call("GET /api/callers/fields")["fields"], Json({"ip", "param.a", "param.b"}));
  EXPECT_EQ(call("POST /api/callers/inspect", 200, caller)["claims"][1]["holder"], "7@web");
  EXPECT_EQ(call("POST /api/callers/reset", 200, caller)["changed"], 3);
  call("POST /api/callers/ban", 200, {{"fields", caller["fields"]}, {"duration", "1h"}});
  const Json lock = call("GET /api/locks")["locks"].at(0);
  call("POST /api/locks/release", 404, {{"key", lock["key"]}, {"holding", "other"}});
  call("POST /api/locks/release", 200, {{"key", lock["key"]}, {"holding", lock["holding"]}});

  const Json first = call("GET /api/rules")["version"];
  EXPECT_EQ(call("POST /api/rules/check", 200, {{"policies", "\nq: 7"}})["line"], 2);
  EXPECT_EQ(
      call("PUT /api/rules", 422, {{"policies", "\nq: 7"}, {"expected_version", first}})["line"],
      2);
  const Json second =
      call("PUT /api/rules", 200,
           {{"policies", "{}"}, {"expected_version", first}, {"note", "n"}})["version"];
  EXPECT_EQ(call("GET /api/rules/history")["revisions"].size(), 2);
  call("POST /api/rules/rollback", 409, {{"version", first}, {"expected_version", first}});
  call("POST /api/rules/rollback", 404, {{"version", "0"}, {"expected_version", second}});
  call("POST /api/rules/rollback", 200, {{"version", first}, {"expected_version", second}});

  std::set<std::string> described;
  for (const auto& path : spec["paths"].items()) {
    for (const auto& method : path.value().items())
      described.insert(method.key() + " " + path.key());
  }
  EXPECT_EQ(called, described);
  for (const auto& operation : server::admin::operations())
    EXPECT_THAT(described, testing::Contains(detail::lower_case(operation.method) + " " +
                                             std::string(operation.path)));
}

}  // namespace
}  // namespace sluice::test
