#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <google/protobuf/descriptor.h>
#include <grpcpp/alarm.h>
#include <grpcpp/support/server_callback.h>
#include <sluice/adapters/grpc_call.hpp>
#include <sluice/error.hpp>

// For gRPC's unary methods. An interceptor cannot refuse a call, so each method is guarded itself.
namespace sluice {

/// Ends a call that `GrpcMethod::start` began. Call it once, from any thread. Cheap to copy.
class GrpcFinish {
 public:
  void operator()(grpc::Status status) const {
    State& state = *state_;
    state.has_finished = true;
    const auto conclude = [&](const HttpResponse& response) {
      return state.call.passage.start_concluding(response);
    };
    if (state.call.show(status, conclude)) return state.send(std::move(status));
    state.call.passage.when_ready(
        [kept = state_, status = std::move(status)] { kept->send(status); });
  }

 private:
  friend class GrpcMethod;

  struct State {
    State(const Checkpoint& checkpoint, std::string_view path, grpc::CallbackServerContext& context,
          const google::protobuf::Message& request, google::protobuf::Message& response)
        : call(checkpoint, path, context, request, response), reactor(context.DefaultReactor()) {}

    void send(grpc::Status status) { reactor->Finish(call.final_status(std::move(status))); }

    detail::GrpcCall call;
    grpc::ServerUnaryReactor* reactor;
    bool has_finished = false;
    /// Brings a call that has waited back to a thread of gRPC.
    std::optional<grpc::Alarm> alarm;
  };

  explicit GrpcFinish(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

/// A unary method behind a checkpoint. The rules see a POST to its path, with the metadata as
/// headers and the message as JSON. Thread-safe, and must outlive its calls.
class GrpcMethod {
 public:
  /// `path` is such as "/shop.Orders/Create". Throws `ConfigError` unless the program has such a
  /// unary method, since a misspelt one would match no rule.
  GrpcMethod(std::string path, Checkpoint checkpoint)
      : path_(std::move(path)), checkpoint_(std::move(checkpoint)) {
    const std::size_t slash = path_.rfind('/');
    const google::protobuf::MethodDescriptor* method = nullptr;
    if (path_.starts_with('/') && slash > 0) {
      method = google::protobuf::DescriptorPool::generated_pool()->FindMethodByName(
          path_.substr(1, slash - 1) + "." + path_.substr(slash + 1));
    }
    if (method == nullptr || method->client_streaming() || method->server_streaming()) {
      throw ConfigError(path_,
                        "is no unary method of this program; write /PACKAGE.SERVICE/METHOD, as in "
                        "the .proto file");
    }
  }

  /// The whole of a blocking method. `work` fills `response` and returns the status; it may take
  /// the `Permit&`.
  template <class Work>
  grpc::Status run(grpc::ServerContext& context, const google::protobuf::Message& request,
                   google::protobuf::Message& response, Work&& work) const {
    detail::GrpcCall call(checkpoint_, path_, context, request, response);
    Passage& passage = call.passage;
    passage.decide();
    if (passage.permit().needs_finish() && context.IsCancelled()) return grpc::Status::CANCELLED;
    grpc::Status status;
    if (passage.enter() &&
        passage.perform([&] { status = detail::call_handler(work, passage.permit()); })) {
      call.show(status, [&](const HttpResponse& shown) {
        passage.conclude(shown);
        return true;
      });
    }
    return call.final_status(std::move(status));
  }

  /// The whole of a callback method, which never blocks. `work` is called on a thread of gRPC,
  /// perhaps after this has returned, with a `GrpcFinish` and, if it takes that too, the `Permit&`.
  /// If it throws, it must not have passed the `GrpcFinish` on, and the call ends as UNKNOWN.
  template <class Work>
  grpc::ServerUnaryReactor* start(grpc::CallbackServerContext& context,
                                  const google::protobuf::Message& request,
                                  google::protobuf::Message& response, Work work) const {
    const GrpcFinish finish(
        std::make_shared<GrpcFinish::State>(checkpoint_, path_, context, request, response));
    GrpcFinish::State& state = *finish.state_;
    if (state.call.passage.start_deciding()) {
      enter(finish, work);
      return state.reactor;
    }
    // The alarm belongs to the state, so its callback lets go of that.
    auto resume = [&context, waiting = std::optional(finish),
                   kept = std::make_shared<Work>(std::move(work))](bool /*ok*/) mutable {
      const GrpcFinish resumed = *std::exchange(waiting, std::nullopt);
      const std::shared_ptr<Work> resumed_work = std::move(kept);
      if (context.IsCancelled()) return resumed.state_->reactor->Finish(grpc::Status::CANCELLED);
      enter(resumed, *resumed_work);
    };
    state.call.passage.when_ready([&state, resume = std::move(resume)]() mutable {
      state.alarm.emplace().Set(gpr_time_0(GPR_CLOCK_MONOTONIC), std::move(resume));
    });
    return state.reactor;
  }

 private:
  static void enter(const GrpcFinish& finish, auto& work) {
    GrpcFinish::State& state = *finish.state_;
    Passage& passage = state.call.passage;
    if (!passage.enter()) return state.send({});
    try {
      detail::call_handler(work, passage.permit(), finish);
    } catch (...) {
      passage.log_exception(std::current_exception());
      if (!state.has_finished) finish({grpc::UNKNOWN, "Unexpected error in RPC handling"});
    }
  }

  std::string path_;
  Checkpoint checkpoint_;
};

}  // namespace sluice
