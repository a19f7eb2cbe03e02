#include <memory>
#include <stdexcept>

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <shop.grpc.pb.h>
#include <sluice/adapters/grpc.hpp>

#include "adapters/comparison.hpp"

namespace bench {
namespace {

/// Only a real call has a peer, so each one times this many runs. Their quotas all go into its
/// trailers, which must stay under 8 KiB.
constexpr std::size_t runs_in_a_call = 40;

class TimedShop final : public shop::Shop::Service {
 public:
  explicit TimedShop(Comparison& comparison)
      : comparison_(comparison), order_(order_path, comparison.checkpoint()) {}

  grpc::Status Order(grpc::ServerContext* context, const shop::Request* request,
                     shop::Reply* reply) override {
    const auto handle = [&] {
      reply->set_text("ordered");
      return grpc::Status::OK;
    };
    comparison_.time(
        runs_in_a_call, [&] { return handle().ok(); },
        [&] { return order_.run(*context, *request, *reply, handle).ok(); });
    return grpc::Status::OK;
  }

 private:
  Comparison& comparison_;
  sluice::GrpcMethod order_;
};

Figures measure(const Options& options) {
  Comparison comparison(options);
  TimedShop service(comparison);
  int port = 0;
  const std::unique_ptr<grpc::Server> server =
      grpc::ServerBuilder()
          .AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port)
          .RegisterService(&service)
          .BuildAndStart();
  grpc::ChannelArguments direct;
  direct.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  const auto stub = shop::Shop::NewStub(grpc::CreateCustomChannel(
      "ipv4:127.0.0.1:" + std::to_string(port), grpc::InsecureChannelCredentials(), direct));
  while (!comparison.is_over()) {
    grpc::ClientContext context;
    shop::Reply reply;
    if (!stub->Order(&context, {}, &reply).ok() ||
        context.GetServerTrailingMetadata().count("ratelimit-remaining") != runs_in_a_call)
      throw std::runtime_error("a call failed, or was not counted");
  }
  return comparison.figures();
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run_program(argc, argv, bench::measure); }
