#pragma once

#include <charconv>
#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/message.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/type_resolver_util.h>
#include <grpcpp/server_context.h>
#include <sluice/passage.hpp>

// How a gRPC call is read as an HTTP request, and back. Include grpc.hpp instead.
namespace sluice::detail {

/// As gateways map them, but that a cancelled call may have done its work, which a 4xx has not.
constexpr int http_status_of(grpc::StatusCode code) {
  switch (code) {
    case grpc::OK:
      return 200;
    case grpc::INVALID_ARGUMENT:
    case grpc::FAILED_PRECONDITION:
    case grpc::OUT_OF_RANGE:
      return 400;
    case grpc::UNAUTHENTICATED:
      return 401;
    case grpc::PERMISSION_DENIED:
      return 403;
    case grpc::NOT_FOUND:
      return 404;
    case grpc::ALREADY_EXISTS:
    case grpc::ABORTED:
      return 409;
    case grpc::RESOURCE_EXHAUSTED:
      return 429;
    case grpc::UNIMPLEMENTED:
      return 501;
    case grpc::UNAVAILABLE:
      return 503;
    case grpc::DEADLINE_EXCEEDED:
      return 504;
    default:
      return 500;
  }
}

/// For a status that is no success.
constexpr grpc::StatusCode grpc_code_of(int status) {
  switch (status) {
    case 401:
      return grpc::UNAUTHENTICATED;
    case 403:
      return grpc::PERMISSION_DENIED;
    case 404:
      return grpc::NOT_FOUND;
    case 409:
      return grpc::ALREADY_EXISTS;
    case 423:
      return grpc::ABORTED;
    case 429:
      return grpc::RESOURCE_EXHAUSTED;
    default:
      return status < 500 ? grpc::INVALID_ARGUMENT : grpc::UNAVAILABLE;
  }
}

/// The address in a peer such as "ipv4:203.0.113.5:4001" or "ipv6:%5B::1%5D:4001". Other kinds of
/// peer are left as they are, and so count as one client.
constexpr std::string_view grpc_peer_address(std::string_view peer) {
  if (!peer.starts_with("ipv4:") && !peer.starts_with("ipv6:")) return peer;
  peer.remove_prefix(5);
  if (!peer.starts_with("%5B")) return peer;
  peer.remove_prefix(3);
  return peer.substr(0, peer.find('%'));
}

/// With fields at their default value, and the same text for equal messages. Nothing if it holds an
/// `Any` of an unknown type.
inline std::optional<std::string> json_of(const google::protobuf::Message& message) {
  namespace protobuf = google::protobuf;
  std::string binary;
  {
    protobuf::io::StringOutputStream stream(&binary);
    protobuf::io::CodedOutputStream coded(&stream);
    coded.SetSerializationDeterministic(true);
    message.SerializePartialToCodedStream(&coded);
  }
  const protobuf::Descriptor& type = *message.GetDescriptor();
  const std::string site = "type.googleapis.com";
  const std::unique_ptr<protobuf::util::TypeResolver> types(
      protobuf::util::NewTypeResolverForDescriptorPool(site, type.file()->pool()));
  protobuf::util::JsonPrintOptions options;
  options.always_print_primitive_fields = true;
  options.preserve_proto_field_names = true;
  std::string json;
  if (!BinaryToJsonString(types.get(), site + "/" + type.full_name(), binary, &json, options).ok())
    return std::nullopt;
  return json;
}

/// One unary call's passage. It borrows the context and the response.
class GrpcCall {
 public:
  GrpcCall(const Checkpoint& checkpoint, std::string_view path, grpc::ServerContextBase& context,
           const google::protobuf::Message& request, google::protobuf::Message& response)
      : context_(context),
        response_(response),
        peer_(context.peer()),
        passage(checkpoint, {.method = "POST", .target = path, .peer = grpc_peer_address(peer_)},
                metadata_of(context)) {
    if (!passage.needs_body()) return;
    if (std::optional<std::string> json = json_of(request)) {
      passage.set_body(std::move(*json));
    } else {
      passage.refuse({.reason = Reason::bad_request,
                      .message = "The message cannot be read: it has a type that is not known."});
    }
  }

  /// Gives the passage the method's result, through `conclude`, if it reads that.
  bool show(const grpc::Status& status, const auto& conclude) {
    const int http_status = http_status_of(status.error_code());
    if (!passage.reads_reply(http_status)) return true;
    const std::string code = std::to_string(status.error_code());
    const Field header{"grpc-status", code};
    std::optional<std::string> body;
    if (passage.reads_reply_body())
      body = status.ok() ? json_of(response_) : status.error_message();
    return conclude(HttpResponse{.status = http_status, .headers = {&header, 1}, .body = body});
  }

  /// The status to send, for a call that was not entered or whose method gave `status`.
  [[nodiscard]] grpc::Status final_status(grpc::Status status) {
    if (!passage.own_reply()) {
      add_metadata(passage.added_headers());
      return status;
    }
    const HttpReply& reply = *passage.own_reply();
    add_metadata(reply.headers);
    return passage.stands_in() ? stand_in(reply) : refusal(passage.permit().rejection());
  }

 private:
  static std::vector<Field> metadata_of(const grpc::ServerContextBase& context) {
    std::vector<Field> fields;
    fields.reserve(context.client_metadata().size() + 1);
    for (const auto& [name, value] : context.client_metadata())
      fields.push_back({{name.data(), name.size()}, {value.data(), value.size()}});
    fields.push_back({"Content-Type", "application/json"});
    return fields;
  }

  /// Only Sluice's own headers, since gRPC refuses much that HTTP allows.
  void add_metadata(std::string_view lines) {
    while (!lines.empty()) {
      const auto [name, value] = take_header(lines);
      if (is_quota_header(name) || name == "Retry-After" || name == "Idempotent-Replayed" ||
          name == "Sluice-Fallback") {
        std::string key(name);
        for (char& letter : key) letter = static_cast<char>(letter | ' ');
        context_.AddTrailingMetadata(key, std::string(value));
      }
    }
  }

  grpc::Status refusal(const Rejection& rejection) {
    if (rejection.retry_after > Duration::zero()) {
      const auto wait = std::chrono::ceil<std::chrono::milliseconds>(rejection.retry_after);
      context_.AddTrailingMetadata("grpc-retry-pushback-ms", std::to_string(wait.count()));
    }
    return {grpc_code_of(rejection.status()), rejection.message};
  }

  grpc::Status stand_in(const HttpReply& reply) {
    int code = reply.status < 300 ? grpc::OK : grpc_code_of(reply.status);
    if (const auto stored = header_in(reply.headers, "grpc-status"))
      std::from_chars(stored->data(), stored->data() + stored->size(), code);
    if (code != grpc::OK) return {static_cast<grpc::StatusCode>(code), reply.body};
    response_.Clear();
    if (reply.body.empty() ||
        google::protobuf::util::JsonStringToMessage(reply.body, &response_).ok())
      return grpc::Status::OK;
    return {grpc::INTERNAL, "The stored reply or fallback is not the JSON of a " +
                                response_.GetDescriptor()->full_name()};
  }

  grpc::ServerContextBase& context_;
  google::protobuf::Message& response_;
  std::string peer_;

 public:
  Passage passage;
};

}  // namespace sluice::detail
