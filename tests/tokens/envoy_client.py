"""Calls ShouldRateLimit with gRPC's own client.

Takes one JSON object: `port`, `token`, perhaps `ca_file`, and `calls`. A call has `request`, in
protobuf's JSON form, or `hex`, and perhaps `token`, `path`, `gzip`, `padding` (bytes of an unknown
field) and `times` (sent at once). Prints a JSON list with an answer for each.
"""

import json
import sys

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory

PATH = "/envoy.service.ratelimit.v3.RateLimitService/ShouldRateLimit"
ENUMS = {
    "Code": ["UNKNOWN", "OK", "OVER_LIMIT"],
    "Unit": ["NO_UNIT", "SECOND", "MINUTE", "HOUR", "DAY", "MONTH", "YEAR", "WEEK"],
}
# Each field is name:type, numbered from 1, and [] marks a repeated one.
MESSAGES = {
    "Pair": "key:string value:string",
    "Wrapped": "value:uint64",
    "Duration": "seconds:int64 nanos:int32",
    "Limit": "requests_per_unit:uint32 unit:Unit",
    "Descriptor": "entries:Pair[] limit:Limit hits_addend:Wrapped",
    "Request": "domain:string descriptors:Descriptor[] hits_addend:uint32 padding:bytes",
    "Status": "code:Code current_limit:Limit limit_remaining:uint32 duration_until_reset:Duration",
    "Response": "overall_code:Code statuses:Status[] response_headers_to_add:Pair[] "
    "request_headers_to_add:Pair[] raw_body:string",
}


def message_classes():
    file = descriptor_pb2.FileDescriptorProto(name="rls.proto", syntax="proto3")
    for name, values in ENUMS.items():
        enum = file.enum_type.add(name=name)
        for number, value in enumerate(values):
            enum.value.add(name=value, number=number)
    for name, fields in MESSAGES.items():
        message = file.message_type.add(name=name)
        for number, text in enumerate(fields.split(), 1):
            field_name, kind = text.removesuffix("[]").split(":")
            field = message.field.add(name=field_name, number=number)
            field.label = field.LABEL_REPEATED if text.endswith("[]") else field.LABEL_OPTIONAL
            if kind.islower():
                field.type = getattr(field, f"TYPE_{kind.upper()}")
            else:
                field.type_name = kind
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    factory = message_factory.MessageFactory(pool)
    return [factory.GetPrototype(pool.FindMessageTypeByName(n)) for n in ("Request", "Response")]


Request, Response = message_classes()


def begin(channel, call, token):
    request = json_format.ParseDict(call.get("request", {}), Request())
    request.padding = b"x" * call.get("padding", 0)
    return channel.unary_unary(call.get("path", PATH)).future(
        request.SerializeToString() + bytes.fromhex(call.get("hex", "")),
        timeout=30,
        metadata=[("authorization", f"Bearer {call.get('token', token)}")],
        compression=grpc.Compression.Gzip if call.get("gzip") else None,
    )


def answer(future):
    try:
        response = Response.FromString(future.result())
    except grpc.RpcError as error:
        return {"error": error.code().name, "detail": error.details()}
    shown = json_format.MessageToDict(response, preserving_proto_field_name=True)
    for name in ("response_headers_to_add", "request_headers_to_add"):
        shown[name] = {pair["key"]: pair["value"] for pair in shown.get(name, [])}
    return shown


def main(job):
    target, options = f"127.0.0.1:{job['port']}", [("grpc.enable_http_proxy", 0)]
    if "ca_file" in job:
        with open(job["ca_file"], "rb") as file:
            trust = grpc.ssl_channel_credentials(file.read())
        channel = grpc.secure_channel(target, trust, options)
    else:
        channel = grpc.insecure_channel(target, options)
    answers = []
    with channel:
        for call in job["calls"]:
            futures = [begin(channel, call, job["token"]) for _ in range(call.get("times", 1))]
            answers += map(answer, futures)
    print(json.dumps(answers))


main(json.loads(sys.argv[1]))
