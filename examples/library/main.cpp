#include <chrono>
#include <iostream>

#include <sluice/sluice.hpp>

using namespace std::chrono_literals;

namespace {

void tell_caller_to_wait(sluice::Duration wait) {
  std::cout << "wait " << std::chrono::ceil<std::chrono::seconds>(wait).count() << "s\n";
}

/// One limit, in process.
void limit_each_user() {
  sluice::KeyedLimiter per_user(
      {.count = 100, .per = 1s, .algorithm = sluice::Algorithm::token_bucket});
  std::cout << (per_user.try_acquire("user:42") ? "user admitted\n" : "user refused\n");
}

/// A policy on any function.
void send_two_codes() {
  sluice::Engine engine;
  sluice::Guard sms = engine.guard("sms", {.limits = {
                                               {.key = "param.mobile", .count = 1, .per = 1min},
                                               {.key = "ip", .count = 20, .per = 1h},
                                           }});
  for (int attempt = 0; attempt < 2; ++attempt) {
    auto permit =
        sms.admit(sluice::Call{.ip = "203.0.113.5", .params = {{"mobile", "13800000000"}}});
    if (permit) {
      std::cout << "code sent\n";
    } else {
      tell_caller_to_wait(permit.rejection().retry_after);
    }
  }
}

}  // namespace

int main() {
  try {
    limit_each_user();
    send_two_codes();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
