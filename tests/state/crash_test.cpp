// Nonces that a crash may have lost, and guards that outlive their engine.
#include <sluice/engine.hpp>
#include <sluice/signer.hpp>

#include "state/saved_store.hpp"

namespace sluice::test {
namespace {

class Nonces : public SavedStore {
 protected:
  /// The status of a call that is dated this long after `first_date`.
  int send(const std::string& nonce, Duration dated) {
    const Signature signature{.scheme = Scheme::sha256_params, .app = "partner"};
    HttpRequest request{.method = "GET", .target = "/"};
    const std::vector<SignedHeader> signed_headers =
        Signer(signature, partner_secret)
            .sign({.http = &request}, {first_date + dated, "0123456789" + nonce});
    std::vector<Field> headers;
    headers.reserve(signed_headers.size());
    for (const SignedHeader& header : signed_headers)
      headers.push_back({header.name, header.value});
    request.headers = headers;
    return status(admit(declare({.signature = signature}), {.ip = ann, .http = &request}));
  }

  /// Leaves what a new boot would find.
  void lose_power() {
    crash();
    files.write("state/rules.state.lock", std::string(44, 'x'));
  }
};

TEST_F(Nonces, AfterAStopOnlyThoseUsedAreRefused) {
  EXPECT_EQ(send("used", 30s), 200);
  restart();
  EXPECT_EQ(send("used", 30s), 401);
  EXPECT_EQ(send("new", 0s), 200);
}

TEST_F(Nonces, AfterACrashNothingDatedUpToTheLatestPasses) {
  EXPECT_EQ(send("past", -10s), 200);
  EXPECT_EQ(send("future", 30s), 200);
  crash();
  EXPECT_EQ(send("past", -10s), 401);
  EXPECT_EQ(send("future", 30s), 401);
  EXPECT_EQ(send("new", 30s + 1ms), 200);
}

TEST_F(Nonces, ACrashWithNoSignatureRefusesNone) {
  start();
  crash();
  EXPECT_EQ(send("new", -10s), 200);
}

TEST_F(Nonces, AfterALossOfPowerNothingPassesThatCouldHaveBefore) {
  start();
  clock->advance(1h);
  EXPECT_EQ(send("future", 1h + 60s), 200);
  lose_power();
  start();
  clock->advance(1s);
  EXPECT_EQ(send("future", 1h + 60s), 401);
  EXPECT_EQ(send("new", 1h + 61s), 200);
}

TEST_F(Nonces, ADamagedFileIsALossToo) {
  EXPECT_EQ(send("future", 60s), 200);
  stop();
  fs::resize_file(file, 150);
  EXPECT_EQ(send("future", 60s), 401);
}

TEST_F(Nonces, ALossOutlastsFurtherRestartsAndCrashes) {
  EXPECT_EQ(send("future", 60s), 200);
  crash();
  start();
  crash();
  start();
  restart(120s);
  EXPECT_EQ(send("future", 60s), 401);
}

TEST_F(Nonces, ADateThatWasFarAheadDoesNotRefuseForEver) {
  start();
  lose_power();
  stay_down_for(24h);
  start();
  clock->set_wall(first_date);
  clock->advance(121s);
  EXPECT_EQ(send("new", 121s), 200);
}

TEST_F(Nonces, AreKeptLongerIfTheDateFellWhileDown) {
  EXPECT_EQ(send("used", 0s), 200);
  restart(-10min);
  restart(10min);
  EXPECT_EQ(send("used", 0s), 401);
}

TEST_F(SavedStore, AnEngineSavesAsItEndsThoughAGuardLivesOn) {
  const Policy once{.limits = {{.key = "param.id", .count = 1, .per = 1h}}};
  const Guard guard = [&] {
    Engine engine({.store = options, .clock = clock});
    Guard made = engine.guard("policy", once);
    EXPECT_TRUE(made.admit({.params = {{"id", "0"}}}));
    return made;
  }();
  options.file = files.write("copy.state", read_file(file));
  EXPECT_EQ(callers_passing(2), 1);
}

}  // namespace
}  // namespace sluice::test
