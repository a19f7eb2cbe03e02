#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <atomic>
#include <csignal>
#include <deque>
#include <future>

#include <gmock/gmock.h>

#include "key/keys.hpp"
#include "support/socket.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;
using detail::LookupAnswer;
using testing::HasSubstr;

/// The test itself accepts and answers, one request at a time.
struct Application {
  struct Request {
    Socket socket;
    std::string text;
  };

  [[nodiscard]] Request take() const {
    Request request{listener.accept().value(), {}};
    request.text = request.socket.read_until("\r\n\r\n");
    return request;
  }

  [[nodiscard]] std::deque<Request> take(std::size_t count) const {
    std::deque<Request> requests;
    while (requests.size() < count) requests.push_back(take());
    return requests;
  }

  /// Answers the next request, and returns its text.
  std::string answer(std::string_view reply) const {
    const Request request = take();
    request.socket.send(reply);
    return request.text;
  }

  Listener listener;
};

std::string reply(int status, std::string_view body = "") {
  return fmt::format("HTTP/1.1 {} X\r\nContent-Length: {}\r\n\r\n{}", status, body.size(), body);
}

std::string ann() { return reply(200, R"({"data":{"id":"ann"}})"); }

std::string outcome(const LookupAnswer& answer) {
  if (answer.rejection) return "!" + std::to_string(answer.rejection->status());
  return answer.user.value_or("nobody");
}

class Lookup : public testing::Test {
 protected:
  void SetUp() override { configure({}); }
  void TearDown() override { application.listener.shut_down(); }

  void configure(LookupSource source, Duration timeout = 60s) {
    source.url = fmt::format("http://127.0.0.1:{}/me?brief", application.listener.port());
    source.json = "data.id";
    source.timeout = timeout;
    keys = std::make_shared<Keys>(
        EngineOptions{.user = {.lookup = source},
                      .clock = clock,
                      .log = [count = warnings](LogLevel, std::string_view) { ++*count; }});
  }

  std::future<std::string> ask(const Call& call) {
    auto result = std::make_shared<std::promise<std::string>>();
    std::future<std::string> future = result->get_future();
    keys->settings.lookup()->ask(
        detail::KeyReader(keys->settings, call).session(),
        [result](const LookupAnswer& answer) { result->set_value(outcome(answer)); });
    return future;
  }

  std::future<std::string> ask(const std::string& token, std::string_view ip = "203.0.113.5") {
    return ask(Call{.ip = ip, .headers = {{"Authorization", token}}});
  }

  std::string answered(const std::string& token, std::string_view text) {
    std::future<std::string> result = ask(token);
    application.answer(text);
    return result.get();
  }

  std::string key(std::string_view token) {
    return keys->of("user", Call{.headers = {{"Authorization", token}}});
  }

  Application application;
  std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>();
  std::shared_ptr<std::atomic<int>> warnings = std::make_shared<std::atomic<int>>(0);
  std::shared_ptr<Keys> keys;
};

TEST_F(Lookup, RemembersAUserUntilTheCacheLapses) {
  EXPECT_EQ(key("t"), "!lookup");
  EXPECT_EQ(answered("t", ann()), "ann");
  clock->advance(1min - 1ns);
  EXPECT_EQ(key("t"), "ann");
  EXPECT_EQ(ask("t").get(), "ann");
  EXPECT_EQ(key("other"), "!lookup");
  clock->advance(1ns);
  EXPECT_EQ(key("t"), "!lookup");
}

TEST_F(Lookup, RemembersAnUnknownSessionBriefly) {
  for (const std::string& text :
       {reply(401), reply(403), reply(404), reply(302), reply(200, "<html>"),
        reply(200, R"({"code":401,"data":null})")}) {
    EXPECT_EQ(answered("t", text), "nobody") << text;
    clock->advance(10s - 1ns);
    EXPECT_EQ(key("t"), "<empty>");
    clock->advance(1ns);
  }
}

TEST_F(Lookup, LogsAFailureAtMostOnceAMinute) {
  EXPECT_EQ(answered("a", reply(401)), "nobody");
  EXPECT_EQ(warnings->load(), 0);
  EXPECT_EQ(answered("b", reply(500)), "!503");
  clock->advance(1min - 1ns);
  EXPECT_EQ(answered("b", reply(500)), "!503");
  EXPECT_EQ(warnings->load(), 1);
  clock->advance(1ns);
  EXPECT_EQ(answered("b", reply(500)), "!503");
  EXPECT_EQ(warnings->load(), 2);
}

TEST_F(Lookup, IsNotInheritedByAProgramThatIsRun) {
  std::future<std::string> result = ask("t");
  const Application::Request request = application.take();
  std::vector<int> flags;
  for (int descriptor = 0; descriptor < 1024; ++descriptor) {
    sockaddr_in peer{};
    socklen_t size = sizeof peer;
    if (getpeername(descriptor, reinterpret_cast<sockaddr*>(&peer), &size) == 0 &&
        ntohs(peer.sin_port) == application.listener.port())
      flags.push_back(fcntl(descriptor, F_GETFD));
  }
  EXPECT_THAT(flags, testing::ElementsAre(FD_CLOEXEC));
  request.socket.send(ann());
  EXPECT_EQ(result.get(), "ann");
}

TEST_F(Lookup, IsNotNeededWithoutASession) { EXPECT_EQ(key(""), "<empty>"); }

TEST_F(Lookup, GivesItsAnswerToTheReader) {
  const Call call{.headers = {{"Cookie", "s=1"}}};
  detail::KeyReader reader(keys->settings, call);
  const detail::KeyExpression user("user");
  detail::KeyBuffer out;
  ASSERT_EQ(reader.append(user, OnMissing::shared, {}, out), detail::KeyStatus::needs_lookup);
  reader.set_user("ann");
  ASSERT_EQ(reader.append(user, OnMissing::shared, {}, out), detail::KeyStatus::found);
  EXPECT_EQ(detail::text_of(out), "ann");
}

TEST_F(Lookup, SendsOnlyTheSession) {
  const Call call{.headers = {{"Authorization", "t"}, {"Cookie", "a=1; sid=2"}, {"X-Other", "3"}}};
  const auto headers_sent = [&] {
    std::future<std::string> result = ask(call);
    const std::string request = application.answer(ann());
    result.wait();
    EXPECT_THAT(request, testing::StartsWith("GET /me?brief HTTP/1.1\r\nHost: 127.0.0.1:"));
    return request.substr(request.find("close\r\n") + 7);
  };
  EXPECT_EQ(headers_sent(), "Authorization: t\r\nCookie: a=1; sid=2\r\n\r\n");
  configure({.cookie = "sid"});
  EXPECT_EQ(headers_sent(), "Cookie: sid=2\r\n\r\n");
  configure({.header = "X-Other"});
  EXPECT_EQ(headers_sent(), "X-Other: 3\r\n\r\n");
}

TEST_F(Lookup, RefusesASessionThatItCannotPassOn) {
  EXPECT_EQ(key("t\r\nX-Admin: 1"), "!400");
  EXPECT_EQ(keys->of("user", Call{.headers = {{"Authorization", "a"}, {"Authorization", "b"}}}),
            "!400");
}

TEST_F(Lookup, ReadsAnyFraming) {
  EXPECT_EQ(answered("a", "HTTP/1.0 200 OK\r\n\r\n{\"data\":{\"id\":7}}"), "7");
  EXPECT_EQ(answered("b",
                     "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
                     "8\r\n{\"data\":\r\n9\r\n{\"id\":8}}\r\n0\r\n\r\n"),
            "8");
  EXPECT_EQ(answered("c", reply(200, repeated(" ", 100'000) + R"({"data":{"id":9}})")), "9");
}

TEST_F(Lookup, AFailureIsARefusalAndIsNotRemembered) {
  for (const std::string& text : std::vector<std::string>{
           reply(500), reply(429), "", "junk\r\n\r\n", ann().substr(0, ann().size() - 1),
           "HTTP/1.1 200 OK\r\nContent-Length: 99999999999999\r\n\r\nx",
           "HTTP/1.0 200 OK\r\n\r\n" + repeated(" ", 1'100'000)}) {
    EXPECT_EQ(answered("t", text), "!503") << text.substr(0, 60);
  }
  application.listener.shut_down();
  EXPECT_EQ(ask("t").get(), "!503");
}

TEST_F(Lookup, TimesOutWhetherSentOrQueued) {
  configure({}, 20ms);
  std::vector<std::future<std::string>> results(20);
  for (std::size_t i = 0; i < results.size(); ++i) results[i] = ask(std::to_string(i));
  for (auto& result : results) EXPECT_EQ(result.get(), "!503");
}

TEST_F(Lookup, AsksOnceForConcurrentCalls) {
  std::vector<std::future<std::future<std::string>>> callers(8);
  for (auto& caller : callers) caller = std::async(std::launch::async, [&] { return ask("t"); });
  application.answer(ann());
  for (auto& caller : callers) EXPECT_EQ(caller.get().get(), "ann");
  EXPECT_FALSE(application.listener.pending());
}

TEST_F(Lookup, AFloodFromOneAddressHoldsUpOnlyThatAddress) {
  std::vector<std::future<std::string>> flood(256);
  for (std::size_t i = 0; i < flood.size(); ++i) flood[i] = ask(std::to_string(i));
  EXPECT_EQ(ask("one more").get(), "!503");
  std::deque<Application::Request> held = application.take(8);

  std::future<std::string> honest = ask("honest", "203.0.113.6");
  EXPECT_THAT(application.answer(ann()), HasSubstr("honest"));
  EXPECT_EQ(honest.get(), "ann");

  for (const auto& each : held) each.socket.send(reply(401));
  for (std::size_t i = held.size(); i < flood.size(); ++i) {
    application.answer(reply(401));
  }
  for (auto& result : flood) EXPECT_EQ(result.get(), "nobody");
  EXPECT_EQ(ask("one more").get(), "!503");
  clock->advance(10s);
  EXPECT_EQ(answered("one more", ann()), "ann");
}

TEST_F(Lookup, AFloodFromManyAddressesLeavesATurnForANewOne) {
  constexpr int addresses = 16;
  for (int i = 0; i < 1024; ++i) ask(std::to_string(i), fmt::format("192.0.2.{}", i % addresses));
  EXPECT_EQ(ask("one more", "192.0.2.0").get(), "!503");
  std::deque<Application::Request> held = application.take(64);
  std::future<std::string> honest = ask("honest");
  EXPECT_FALSE(application.listener.pending());

  for (int turn = 0; turn <= addresses; ++turn) {
    held.front().socket.send(reply(401));
    held.pop_front();
    held.push_back(application.take());
  }
  EXPECT_THAT(held.back().text, HasSubstr("honest"));
  for (const auto& request : held) request.socket.send(ann());
  EXPECT_EQ(honest.get(), "ann");
}

TEST_F(Lookup, AnswersOnAThreadThatTakesNoSignalsAndMayDropTheOwner) {
  const auto blocked = std::make_shared<std::promise<bool>>();
  std::future<bool> result = blocked->get_future();
  detail::SessionLookup* lookup = keys->settings.lookup();
  lookup->ask({.headers = "Authorization: t\r\n"},
              [owner = std::move(keys), blocked](const LookupAnswer&) mutable {
                owner.reset();
                sigset_t mask;
                pthread_sigmask(SIG_BLOCK, nullptr, &mask);
                blocked->set_value(sigismember(&mask, SIGTERM) == 1);
              });
  application.answer(ann());
  EXPECT_TRUE(result.get());
}

TEST(LookupSource, IsChecked) {
  const auto fault = [](const LookupSource& source) {
    return fault_in({.user = {.lookup = source}});
  };
  for (const char* url :
       {"", "app/me", "https://app/me", "http://", "http://app:0", "http://app:x/",
        "http://app:70000", "http://a:b@app/", "http://app/a b"}) {
    EXPECT_EQ(fault({.url = url, .json = "id"}), "user.lookup.url") << url;
  }
  EXPECT_EQ(fault({.url = "http://[::1]:3000", .json = "id"}), "");
  EXPECT_EQ(fault({.url = "http://app"}), "user.lookup.json");
  EXPECT_EQ(fault({.url = "http://app", .json = "id", .cache = 0s}), "user.lookup.cache");
}

}  // namespace
}  // namespace sluice::test
