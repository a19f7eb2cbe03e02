// Run it as: example_grpc examples/adapters/rules.yaml 8080
//   grpcurl -plaintext -proto examples/adapters/shop.proto -d '{"mobile":"13800000000"}'
//     localhost:8080 shop.Shop/SendCode
#include <chrono>
#include <memory>
#include <stdexcept>
#include <string>

#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <shop.grpc.pb.h>
#include <sluice/adapters/grpc.hpp>

#include "program.hpp"

namespace {

using namespace std::chrono_literals;

class Shop final : public shop::Shop::WithCallbackMethod_Order<shop::Shop::Service> {
 public:
  Shop(sluice::Engine& engine, const sluice::Policy& sms)
      : send_code_("/shop.Shop/SendCode", {engine, "sms", sms}),
        order_("/shop.Shop/Order", engine) {}

  // A blocking method, with a policy of its own.
  grpc::Status SendCode(grpc::ServerContext* context, const shop::Request* request,
                        shop::Reply* reply) override {
    return send_code_.run(*context, *request, *reply, [&] {
      reply->set_text("sent to " + request->mobile());
      return grpc::Status::OK;
    });
  }

  // A callback method, under the rule file.
  using WithCallbackMethod_Order::Order;
  grpc::ServerUnaryReactor* Order(grpc::CallbackServerContext* context,
                                  const shop::Request* request, shop::Reply* reply) override {
    return order_.start(*context, *request, *reply,
                        [reply](const sluice::GrpcFinish& finish, const sluice::Permit& permit) {
                          reply->set_text("ordered at fence " + std::to_string(permit.fence()));
                          finish(grpc::Status::OK);
                        });
  }

 private:
  sluice::GrpcMethod send_code_;
  sluice::GrpcMethod order_;
};

void serve(sluice::Engine& engine, int port) {
  Shop service(engine, {.limits = {{.key = "phone(param.mobile)", .count = 1, .per = 1min}}});
  grpc::ServerBuilder builder;
  builder.AddListeningPort("127.0.0.1:" + std::to_string(port), grpc::InsecureServerCredentials());
  const std::unique_ptr<grpc::Server> server = builder.RegisterService(&service).BuildAndStart();
  if (!server) throw std::runtime_error("cannot listen on that port");
  server->Wait();
}

}  // namespace

int main(int argc, char** argv) { return run_example(argc, argv, serve); }
