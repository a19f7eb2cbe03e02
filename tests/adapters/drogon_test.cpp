#include <mutex>
#include <optional>
#include <thread>

#include <drogon/WebSocketController.h>
#include <gtest/gtest.h>
#include <sluice/adapters/drogon.hpp>

#include "adapters/host.hpp"
#include "support/temp_dir.hpp"
#include "support/wait_until.hpp"

namespace sluice::test {
namespace {

using Respond = std::function<void(const drogon::HttpResponsePtr&)>;

class Chat final : public drogon::WebSocketController<Chat, false> {
 public:
  void handleNewMessage(const drogon::WebSocketConnectionPtr& /*connection*/,
                        std::string&& /*message*/,
                        const drogon::WebSocketMessageType& /*type*/) override {}
  void handleNewConnection(const drogon::HttpRequestPtr& /*request*/,
                           const drogon::WebSocketConnectionPtr& /*connection*/) override {}
  void handleConnectionClosed(const drogon::WebSocketConnectionPtr& /*connection*/) override {}
  static void initPathRouting() { registerSelf__("/chat", {}); }
};

/// Drogon runs once in a process, so its routes lead to whichever site is the current one.
class DrogonProcess final : public testing::Environment {
 public:
  void SetUp() override {
    drogon::HttpAppFramework& app = drogon::app();
    trantor::Logger::setOutputFunction([](const char*, std::uint64_t) {}, [] {});
    protect(app, shared_engine());
    app.registerController(std::make_shared<Chat>());
    app.registerMiddleware(std::make_shared<drogon::HttpOptionsMiddleware>());
    drogon::DrClassMap::setSingleInstance(std::make_shared<Relay>(*this));
    app.registerHandler(
        "/cached",
        [](const drogon::HttpRequestPtr& /*request*/, Respond&& respond) {
          const auto response = drogon::HttpResponse::newHttpResponse();
          response->setBody("kept");
          response->setExpiredTime(0);
          respond(response);
        },
        {drogon::Get, drogon_middleware({own_engine_, "cached", {.limits = {{.count = 3}}}})});
    app.registerHandlerViaRegex(
        "/.*",
        [this](const drogon::HttpRequestPtr& request, Respond&& respond) {
          respond(answer(request));
        },
        {drogon::Get, drogon::Post, drogon::Options, "drogon::HttpOptionsMiddleware", "relay"});
    app.disableSigtermHandling().setThreadNum(1);
    app.setUploadPath(files_.path()).addListener("127.0.0.1", static_cast<std::uint16_t>(port));
    thread_ = std::jthread([&app] { app.run(); });
    ASSERT_TRUE(wait_until([&] { return is_listening(port); }));
  }
  void TearDown() override {
    drogon::app().quit();
    thread_.join();
  }

  /// `declared` is the checkpoint beside the handler, if it has one.
  void lead_to(App app, std::optional<Checkpoint> declared) {
    const std::scoped_lock lock(mutex_);
    app_ = std::move(app);
    declared_ = declared ? std::make_shared<DrogonMiddleware>("", *declared) : nullptr;
  }

  const int port = free_port();

 private:
  struct Relay final : drogon::HttpMiddlewareBase {
    explicit Relay(DrogonProcess& owner) : process(owner) {}
    [[nodiscard]] const std::string& className() const override { return name; }
    void invoke(const drogon::HttpRequestPtr& request, drogon::MiddlewareNextCallback&& next,
                drogon::MiddlewareCallback&& respond) override {
      const auto declared = process.current(&DrogonProcess::declared_);
      declared ? declared->invoke(request, std::move(next), std::move(respond))
               : next(std::move(respond));
    }

    DrogonProcess& process;
    std::string name = "relay";
  };

  template <class Value>
  Value current(Value DrogonProcess::* member) {
    const std::scoped_lock lock(mutex_);
    return this->*member;
  }

  drogon::HttpResponsePtr answer(const drogon::HttpRequestPtr& request) {
    const std::shared_ptr<Permit> permit = permit_of(request);
    const AppReply reply = current(&DrogonProcess::app_)(
        {request->methodString(), request->path(), std::string(request->body()),
         request->getParameter("mobile"), permit->fence(), permit->app()});
    auto response = drogon::HttpResponse::newHttpResponse(
        static_cast<drogon::HttpStatusCode>(reply.status), drogon::CT_NONE);
    response->setContentTypeString("application/json");
    for (const auto& [name, value] : reply.headers) {
      const std::size_t equals = value.find('=');
      name == "Set-Cookie" ? response->addCookie(value.substr(0, equals), value.substr(equals + 1))
                           : response->addHeader(name, value);
    }
    response->setBody(reply.body);
    return response;
  }

  TempDir files_;
  Engine own_engine_;
  std::mutex mutex_;
  App app_;
  std::shared_ptr<DrogonMiddleware> declared_;
  std::jthread thread_;
};

auto* const process = static_cast<DrogonProcess*>(AddGlobalTestEnvironment(new DrogonProcess));

struct RunningDrogon final : Running {
  RunningDrogon(const Site& site, bool declares) {
    process->lead_to(site.app, declares ? std::optional(site.checkpoint) : std::nullopt);
  }
  ~RunningDrogon() override { process->lead_to({}, std::nullopt); }

  [[nodiscard]] int port() const override { return process->port; }
};

TEST(Drogon, ANamedMiddlewareGivesEachClientOfACachedResponseItsOwnQuota) {
  for (const char* left : {"2", "1", "0"}) {
    const HttpMessage reply = fetch(process->port, "GET /cached");
    EXPECT_EQ(reply.body, "kept");
    EXPECT_EQ(reply.header("RateLimit-Remaining"), left);
  }
  EXPECT_EQ(fetch(process->port, "GET /cached").status(), 429);
}

TEST(Drogon, AProtectedAppOpensWebSocketsUpToItsLimit) {
  shared_engine().load({.policies = {{"chat", {.match = {"/chat"}, .limits = {{.count = 1}}}}}});
  const auto open = [] {
    Socket client(process->port);
    return round_trip(client, request_text("GET /chat",
                                           "Connection: Upgrade\r\nUpgrade: WebSocket\r\n"
                                           "Sec-WebSocket-Version: 13\r\n"
                                           "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n"))
        .status();
  };
  EXPECT_EQ(open(), 101);
  EXPECT_EQ(open(), 429);

  shared_engine().load({.policies = {{"chat", {.match = {"/chat"}, .lock = Lock{}}}}});
  process->lead_to([](const AppRequest& /*request*/) { return AppReply{.status = 404}; }, {});
  EXPECT_EQ(open(), 404);
  process->lead_to({}, {});
  shared_engine() = Engine();
}

TEST(Drogon, AnAppIsProtectedOnlyOnce) {
  EXPECT_THROW(protect(drogon::app(), shared_engine()), std::logic_error);
}

}  // namespace

std::vector<Host> hosts() {
  return {{.name = "rule_file",
           .start = start<RunningDrogon, false>,
           .reads_params = true,
           .drops_repeated_headers = true},
          {.name = "declared",
           .start = start<RunningDrogon, true>,
           .declares_policy = true,
           .reads_params = true,
           .drops_repeated_headers = true}};
}

}  // namespace sluice::test
