#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "adapters/host.hpp"

namespace sluice::test {

using namespace std::chrono_literals;

inline void PrintTo(const Host& host, std::ostream* out) { *out << host.name; }

/// A host with one policy, on a clock that moves only when told.
class Scenario : public testing::TestWithParam<Host> {
 protected:
  ~Scenario() override;

  /// `policy` is the inside of a YAML map, and matches every request unless it has a `match`.
  /// `settings` are lines of the rule file. The key field `probe` counts its reads in `probes`.
  void serve(const std::string& policy, const std::string& settings = "");
  /// From now on, the handler does this.
  void handle(App app);
  void answer(AppReply reply);
  void crash();

  HttpMessage order(std::string_view json = "{}", const std::string& headers = "") {
    return running->order(json, headers);
  }
  int order_status(std::string_view json = "{}", const std::string& headers = "") {
    return order(json, headers).status();
  }
  [[nodiscard]] std::vector<AppRequest> handled() const;

  std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>();
  std::atomic<int> probes = 0;
  std::unique_ptr<Running> running;

 private:
  AppReply run_handler(const AppRequest& request);

  mutable std::mutex mutex_;
  App app_ = [](const AppRequest& /*request*/) { return AppReply(); };
  std::vector<AppRequest> handled_;
};

}  // namespace sluice::test
