"""Holds a running token service to its description. Arguments: openapi.yaml, and the port."""

import hashlib
import hmac
import http.client
import json
import os
import re
import sys

import jsonschema
import yaml


def resolved(node, root):
    if isinstance(node, list):
        return [resolved(item, root) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        _, _, kind, name = node["$ref"].split("/")
        return resolved(root["components"][kind][name], root)
    return {key: resolved(value, root) for key, value in node.items()}


with open(sys.argv[1], encoding="utf-8") as file:
    document = yaml.safe_load(file)
PATHS = {path: item["post"] for path, item in resolved(document["paths"], document).items()}
connection = http.client.HTTPConnection("127.0.0.1", int(sys.argv[2]), timeout=30)
seen = set()


def post(path, body):
    headers = {"Authorization": f"Bearer {os.environ['SLUICE_TOKEN']}"}
    connection.request("POST", path, json.dumps(body), headers)
    response = connection.getresponse()
    return response.status, response.getheader("Content-Type"), json.load(response)


def members(value, prefix=""):
    for name, inner in value.items():
        yield prefix + name
        if isinstance(inner, dict):
            yield from members(inner, f"{prefix}{name}.")


def described(schema):
    return {name: described(inner) for name, inner in schema.get("properties", {}).items()}


def request_of(path):
    return PATHS[path]["requestBody"]["content"]["application/json"]


def call(name, expected, /, **body):
    """Both the call and its reply must be as described."""
    path = f"/v1/{name}"
    jsonschema.Draft202012Validator(request_of(path)["schema"]).validate(body)
    status, kind, reply = post(path, body)
    assert status == expected, (path, body, reply)
    responses = PATHS[path]["responses"]
    schema = responses.get(str(status), responses["default"])["content"][kind]["schema"]
    jsonschema.Draft202012Validator(schema).validate(reply)
    seen.update(members(reply))
    return reply


def refusal(path, body):
    status, kind, reply = post(path, body)
    assert (status, kind) == (400, "application/problem+json"), (path, body, reply)
    return reply["detail"]


def wrong_values(schema):
    yield 7 if schema["type"] != "integer" else "7"
    if "minimum" in schema:
        yield from (schema["minimum"] - 1, schema["maximum"] + 1)
    if "enum" in schema:
        yield "other"
    if "minLength" in schema:
        yield "x" * (schema["minLength"] - 1)
    if "maxItems" in schema:
        yield ["x"] * (schema["maxItems"] + 1)


def check_fields(path, schema, valid, wrap=lambda body: body, prefix=""):
    listed = re.search("its fields are (.*)[.]", refusal(path, wrap({**valid, "x": 1})))
    assert set(listed[1].split(", ")) == set(schema["properties"]), (path, listed[1])
    for name in schema.get("required", []):
        assert f'"{name}"' in refusal(path, wrap({**valid, name: None}))
    for name, field in schema["properties"].items():
        if "properties" not in field:
            for value in wrong_values(field):
                detail = refusal(path, wrap({**valid, name: value}))
                assert detail.startswith(f'"{prefix}{name}" '), (path, name, value, detail)


def check_requests():
    assert set(re.findall(r"/v1/\w+", post("/other", {})[2]["detail"])) == set(PATHS)
    for path in PATHS:
        check_fields(path, request_of(path)["schema"], request_of(path)["example"])
    for path, name, valid, beside in (
        ("/v1/admit", "request", {"method": "GET", "target": "/", "peer": "::1"}, {}),
        ("/v1/finish", "response", {"status": 200}, {"lease": "x"}),
    ):
        schema = request_of(path)["schema"]["properties"][name]
        check_fields(path, schema, valid, lambda body: {**beside, name: body}, f"{name}.")


def check_examples():
    example = {path[4:]: request_of(path)["example"] for path in PATHS}
    for status in (200, 429):
        call("acquire", status, **example["acquire"])
    for opening, ending in (("admit", "finish"), ("lock", "release")):
        lease = call(opening, 200, **example[opening])["lease"]
        call("renew", 200, lease=lease)
        call(ending, 404, **example[ending])
        for status in (200, 410):
            call(ending, status, **{**example[ending], "lease": lease})
    assert call("admit", 409, **example["admit"])["replay"] == example["finish"]["reply"]
    call("acquire", 400, policy="other")


def check_rarer_replies():
    for _ in range(2):
        call("acquire", 200, policy="trial")
    signature = hmac.new(os.environ["SLUICE_TOKEN"].encode(), b"\xff", hashlib.sha256).hexdigest()
    hook = {"method": "POST", "target": "/hook", "peer": "::1", "body_base64": "/w=="}
    call("admit", 401, request=hook)
    call("admit", 200, request={**hook, "headers": {"X-Hub-Signature-256": f"sha256={signature}"}})
    asking = {"Origin": "https://a.example", "Access-Control-Request-Method": "POST"}
    preflight = {"method": "OPTIONS", "target": "/file?a=1", "peer": "::1", "headers": asking}
    assert call("admit", 200, request=preflight)["target"] == "/file"
    upload = {"method": "POST", "target": "/file", "peer": "::1"}
    lease = call("admit", 200, request=upload)["lease"]
    call("finish", 200, lease=lease, response={"status": 200, "body_base64": "/wA="})
    assert call("admit", 409, request=upload)["response"]["body_base64"] == "/wA="


check_requests()
check_examples()
check_rarer_replies()
promised = {
    name
    for operation in PATHS.values()
    for response in operation["responses"].values()
    for content in response["content"].values()
    for name in members(described(content["schema"]))
}
# Only a program that links the library can store such a reply under a named policy.
assert promised - seen == {"replay_base64"}, promised - seen
print(f"{len(PATHS)} calls are as described")
