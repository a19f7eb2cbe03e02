#include <atomic>
#include <future>
#include <map>

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <gtest/gtest.h>
#include <shop.grpc.pb.h>
#include <sluice/adapters/grpc.hpp>

#include "adapters/host.hpp"
#include "support/wait_until.hpp"
#include "text/ascii.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;
namespace json = google::protobuf::util;

/// What the scenarios call each code.
const std::map<grpc::StatusCode, int> statuses{{grpc::OK, 200},
                                               {grpc::INVALID_ARGUMENT, 400},
                                               {grpc::UNAUTHENTICATED, 401},
                                               {grpc::PERMISSION_DENIED, 403},
                                               {grpc::NOT_FOUND, 404},
                                               {grpc::ALREADY_EXISTS, 409},
                                               {grpc::ABORTED, 423},
                                               {grpc::RESOURCE_EXHAUSTED, 429},
                                               {grpc::UNKNOWN, 500},
                                               {grpc::UNAVAILABLE, 503}};

grpc::Status answer_of(const App& app, const shop::Request& request, shop::Reply& response,
                       const Permit& permit) {
  AppRequest seen{.fence = permit.fence(), .app = permit.app()};
  EXPECT_TRUE(json::MessageToJsonString(request, &seen.body).ok());
  const AppReply reply = app(seen);
  if (reply.status != 200) {
    const auto status_of = [](const auto& pair) { return pair.second; };
    return {std::ranges::find(statuses, reply.status, status_of)->first, reply.body};
  }
  EXPECT_TRUE(json::JsonStringToMessage(reply.body, &response).ok());
  return grpc::Status::OK;
}

struct Blocking final : shop::Shop::Service {
  explicit Blocking(const Site& site)
      : method("/shop.Shop/Order", site.checkpoint), app(site.app) {}
  grpc::Status Order(grpc::ServerContext* context, const shop::Request* request,
                     shop::Reply* reply) override {
    return method.run(*context, *request, *reply, [&](const Permit& permit) {
      return answer_of(app, *request, *reply, permit);
    });
  }

  GrpcMethod method;
  App app;
};

struct Callback final : shop::Shop::CallbackService {
  explicit Callback(const Site& site)
      : method("/shop.Shop/Order", site.checkpoint), app(site.app) {}
  using shop::Shop::CallbackService::Order;
  grpc::ServerUnaryReactor* Order(grpc::CallbackServerContext* context,
                                  const shop::Request* request, shop::Reply* reply) override {
    last_context = context;
    return method.start(*context, *request, *reply,
                        [this, request, reply](const GrpcFinish& finish, const Permit& permit) {
                          finish(answer_of(app, *request, *reply, permit));
                        });
  }

  GrpcMethod method;
  App app;
  std::atomic<grpc::CallbackServerContext*> last_context = nullptr;
};

template <class Service>
class RunningGrpc final : public Running {
 public:
  explicit RunningGrpc(const Site& site) : service(site) {
    server_ = grpc::ServerBuilder()
                  .AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port_)
                  .RegisterService(&service)
                  .BuildAndStart();
    grpc::ChannelArguments direct;
    direct.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    stub = shop::Shop::NewStub(grpc::CreateCustomChannel(
        "ipv4:127.0.0.1:" + std::to_string(port_), grpc::InsecureChannelCredentials(), direct));
  }
  ~RunningGrpc() override {
    stub.reset();
    server_->Shutdown();
  }

  [[nodiscard]] int port() const override { return port_; }

  HttpMessage order(std::string_view body, const std::string& headers) override {
    grpc::ClientContext context;
    context.set_deadline(std::chrono::system_clock::now() + patience);
    for (std::string_view lines = headers; !lines.empty();) {
      const Field header = take_header(lines);
      context.AddMetadata(detail::lower_case(header.name), std::string(header.value));
    }
    shop::Request request;
    EXPECT_TRUE(json::JsonStringToMessage(std::string(body), &request).ok());
    shop::Reply reply;
    const grpc::Status status = stub->Order(&context, request, &reply);

    HttpMessage message{
        .head = "HTTP/1.1 " + std::to_string(statuses.at(status.error_code())) + " \r\n",
        .body = status.error_message()};
    for (const auto& [name, value] : context.GetServerTrailingMetadata()) {
      message.head.append(name.data(), name.size()).append(": ");
      message.head.append(value.data(), value.size()).append("\r\n");
    }
    message.head += "\r\n";
    if (status.ok()) message.body = detail::json_of(reply).value();
    return message;
  }

  Service service;
  std::unique_ptr<shop::Shop::Stub> stub;

 private:
  int port_ = 0;
  std::unique_ptr<grpc::Server> server_;
};

AppReply succeed(const AppRequest& /*request*/) { return {}; }

TEST(Grpc, ARefusalTellsClientsWhenToRetryToTheMillisecond) {
  const auto clock = std::make_shared<ManualClock>();
  Engine engine({.clock = clock});
  RunningGrpc<Blocking> server(
      {{}, {engine, "p", {.limits = {{.count = 1, .per = 1min}}}}, succeed});
  EXPECT_EQ(server.order("{}", "").status(), 200);
  clock->advance(1500ms);
  EXPECT_EQ(server.order("{}", "").header("grpc-retry-pushback-ms"), "58500");
}

TEST(Grpc, ACallThatIsCancelledWhileItWaitsDoesNoWorkAndSpendsNothing) {
  Engine engine({.clock = std::make_shared<ManualClock>()});
  const Policy policy{.limits = {{.key = "global", .count = 2}}, .lock = Lock{.wait = 1min}};
  std::atomic<int> runs = 0;
  RunningGrpc<Callback> server({{}, {engine, "p", policy}, [&](const AppRequest& request) {
                                  ++runs;
                                  return succeed(request);
                                }});
  Permit held = engine.guard("p", policy).admit({});

  grpc::ClientContext context;
  auto call = std::async(std::launch::async, [&] {
    shop::Reply reply;
    return server.stub->Order(&context, {}, &reply).error_code();
  });
  EXPECT_TRUE(wait_until([&] { return server.service.last_context != nullptr; }));
  context.TryCancel();
  EXPECT_EQ(call.get(), grpc::CANCELLED);
  EXPECT_TRUE(wait_until([&] { return server.service.last_context.load()->IsCancelled(); }));
  held.finish(Outcome::success);
  EXPECT_TRUE(wait_until([&] { return server.order("{}", "").status() == 200; }));
  EXPECT_EQ(runs, 1);
}

TEST(Grpc, AFallbackThatIsNotTheResponsesJsonIsAnError) {
  Engine engine;
  const Policy policy{
      .limits = {{.count = 1}},
      .fallback = Fallback{.reply = FixedReply{.body = "busy"}, .methods = {"POST"}}};
  RunningGrpc<Blocking> server({{}, {engine, "p", policy}, succeed});
  EXPECT_EQ(server.order("{}", "").status(), 200);
  grpc::ClientContext context;
  shop::Reply reply;
  EXPECT_EQ(server.stub->Order(&context, {}, &reply).error_code(), grpc::INTERNAL);
}

TEST(Grpc, AMisspeltMethodIsAnError) {
  const Engine engine;
  for (const char* path : {"/shop.Shop/order", "shop.Shop/Order", "/shop.Shop.Order", ""})
    EXPECT_THROW(GrpcMethod(path, engine), ConfigError) << path;
}

TEST(Grpc, ThePeerIsReadInEachFormThatReleasesWrite) {
  EXPECT_EQ(detail::grpc_peer_address("ipv4:203.0.113.5:4001"), "203.0.113.5:4001");
  EXPECT_EQ(detail::grpc_peer_address("ipv6:[2001:db8::1]:4001"), "[2001:db8::1]:4001");
  EXPECT_EQ(detail::grpc_peer_address("ipv6:%5B2001:db8::1%5D:4001"), "2001:db8::1");
  EXPECT_EQ(detail::grpc_peer_address("ipv6:%5Bfe80::1%25eth0%5D:4001"), "fe80::1");
}

}  // namespace

std::vector<Host> hosts() {
  return {{.name = "blocking",
           .start = start<RunningGrpc<Blocking>>,
           .declares_policy = true,
           .speaks_http = false},
          {.name = "callback", .start = start<RunningGrpc<Callback>>, .speaks_http = false}};
}

}  // namespace sluice::test
