// Whatever reaches a guarded handler with a value must have been counted under that value.
#include <cstdlib>

#include "frameworks/applications.hpp"
#include "frameworks/spellings.hpp"
#include "proxy/proxy_fixture.hpp"

namespace sluice::test {
namespace {

/// Only ann can be refused, so no other count hides a request that was not counted as hers.
constexpr const char* ann_once = R"(
policies:
  sms: { match: POST /api/sms, limits: [{ key: param.account, count: 1000000, overrides: { ann: 1 } }] }
  mail: { match: POST /api/mail, limits: [{ key: param.user.email, count: 1000000, overrides: { ann: 1 } }] }
  user: { match: "GET /users/{id}", limits: [{ key: path.id, count: 1000000, overrides: { ann: 1 } }] }
)";

bool reaches_handler_as_ann(int port, const std::string& request) {
  Socket socket(port);
  const HttpMessage reply = round_trip(socket, request);
  const std::string& seen = reply.body;
  return reply.header("Reached") == "<ann>" ||
         (seen.starts_with("reached") && seen.find("<ann>") != std::string::npos);
}

int spellings_to_try() {
  const char* const wanted = std::getenv("SLUICE_SPELLINGS");  // NOLINT(concurrency-mt-unsafe)
  return wanted != nullptr ? std::stoi(wanted) : 4000;
}

void expect_one_reading(const Application& application) {
  const Proxy proxy(loopback_url(application.port()), ann_once);
  ASSERT_TRUE(reaches_handler_as_ann(proxy.port(), request_text("POST /api/sms?account=ann")));
  ASSERT_TRUE(reaches_handler_as_ann(proxy.port(), request_text("GET /users/ann")));
  ASSERT_TRUE(reaches_handler_as_ann(
      proxy.port(), request_text("POST /api/mail", json, R"({"user":{"email":"ann"}})")));

  const int tries = spellings_to_try();
  int understood = 0;
  int missed = 0;
  for (int seed = 0; seed < tries && missed < 12; ++seed) {
    Spellings spell(seed);
    const std::string request = seed % 5 == 0   ? spell.getting("ann")
                                : seed % 5 == 1 ? spell.mailing("ann")
                                                : spell.posting("ann");
    understood += reaches_handler_as_ann(application.port(), request);
    // Even if it was not understood: the proxy writes it afresh.
    if (!reaches_handler_as_ann(proxy.port(), request)) continue;
    ++missed;
    ADD_FAILURE() << "seed " << seed << " passed uncounted: " << testing::PrintToString(request);
  }
  EXPECT_GT(understood, tries / 5);
}

TEST(TwoReadings, TomcatAndJacksonReadNothingThatWasNotCounted) {
  expect_one_reading(Application::tomcat());
}

TEST(TwoReadings, ExpressReadsNothingThatWasNotCounted) {
  expect_one_reading(Application::express());
}

}  // namespace
}  // namespace sluice::test
