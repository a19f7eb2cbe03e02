#include "resilience/cpu_load.hpp"

#include <algorithm>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "support/temp_dir.hpp"

namespace sluice::detail {
namespace {

class CpuLoadTest : public testing::Test {
 protected:
  void write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((root.path() / name).parent_path());
    std::ofstream(root.path() / name) << text;
  }

  /// Lets a sample's time pass with the machine so many percent busy.
  void run_machine(int percent) {
    busy += percent;
    idle += 100 - percent;
    write("proc/stat", fmt::format("cpu  {0} 0 0 {1} {1} 0 0 {0} {0} 0\ncpu0 1 2 3\n", busy, idle));
    now += cpu_sample_period;
  }

  int admitted_of_1000(CpuShedder& shedder) const {
    int admitted = 0;
    for (int i = 0; i < 1000; ++i) admitted += shedder.admit(now) ? 1 : 0;
    return admitted;
  }

  test::TempDir root;
  Micros now = 0;
  int busy = 0;
  int idle = 0;
};

TEST_F(CpuLoadTest, ReadsTheMachineAFewTimesASecond) {
  write("proc/self/cgroup", "0::/\n");
  write("sys/fs/cgroup/cpu.max", "max 100000\n");
  write("sys/fs/cgroup/cpu.stat", "usage_usec 0\n");
  CpuLoad cpu(root.path());
  run_machine(100);
  EXPECT_EQ(cpu.load(now), 0);
  run_machine(30);
  EXPECT_DOUBLE_EQ(cpu.load(now), 0.3);
  run_machine(90);
  EXPECT_DOUBLE_EQ(cpu.load(now - 1), 0.3);
  EXPECT_DOUBLE_EQ(cpu.load(now), 0.9);
}

TEST_F(CpuLoadTest, ReadsTheTightestQuotaOfACgroupAndItsParents) {
  write("proc/self/cgroup", "0::/pod/app\n");
  write("sys/fs/cgroup/pod/app/cpu.max", "400000 100000\n");
  write("sys/fs/cgroup/pod/app/cpu.stat", "usage_usec 0\n");
  write("sys/fs/cgroup/pod/cpu.max", "50000 100000\n");
  write("sys/fs/cgroup/pod/cpu.stat", "usage_usec 1000\nuser_usec 7\n");
  CpuLoad cpu(root.path());
  EXPECT_EQ(cpu.load(0), 0);
  write("sys/fs/cgroup/pod/cpu.stat", "usage_usec 401000\nuser_usec 7\n");
  EXPECT_DOUBLE_EQ(cpu.load(1'000'000), 0.8);
  write("sys/fs/cgroup/pod/cpu.stat", "usage_usec 999000\nuser_usec 7\n");
  EXPECT_EQ(cpu.load(2'000'000), 1);
}

TEST_F(CpuLoadTest, ReadsAVersion1CgroupThatIsMountedAtTheTop) {
  write("proc/self/cgroup", "5:cpuset:/docker/1f\n4:cpu,cpuacct:/docker/1f\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "200000\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  write("sys/fs/cgroup/cpuacct/cpuacct.usage", "0\n");
  CpuLoad cpu(root.path());
  EXPECT_EQ(cpu.load(0), 0);
  write("sys/fs/cgroup/cpuacct/cpuacct.usage", "500000000\n");
  EXPECT_DOUBLE_EQ(cpu.load(1'000'000), 0.25);
}

TEST_F(CpuLoadTest, WhatCannotBeReadIsNoLoad) {
  CpuLoad cpu(root.path());
  for (int i = 0; i < 2; ++i) {
    run_machine(100);
    EXPECT_EQ(cpu.load(now), i);
  }
  write("proc/stat", "cpu none\n");
  EXPECT_EQ(cpu.load(now + cpu_sample_period), 0);
}

TEST_F(CpuLoadTest, SheddingGrowsWhileTheLoadIsHighAndNeverTakesEverything) {
  CpuShedder shedder(0.8, std::make_shared<CpuLoad>(root.path()));
  const auto after = [&](int samples, int percent) {
    for (int i = 0; i < samples; ++i) {
      run_machine(percent);
      (void)shedder.admit(now);
    }
    return admitted_of_1000(shedder);
  };
  EXPECT_EQ(after(4, 80), 1000);
  EXPECT_NEAR(after(1, 100), 800, 5);
  EXPECT_NEAR(after(1, 100), 640, 5);
  EXPECT_NEAR(after(40, 100), 50, 5);
  const int recovering = after(20, 10);
  EXPECT_GT(recovering, 100);
  EXPECT_LT(recovering, 900);
  now += 60'000'000;
  EXPECT_EQ(after(1, 10), 1000);
}

TEST_F(CpuLoadTest, SheddingHoldsAnOverloadedMachineNearTheThreshold) {
  CpuShedder shedder(0.8, std::make_shared<CpuLoad>(root.path()));
  int total = 0;
  for (int i = 0; i < 120; ++i) {
    // All the calls would need three machines.
    const int percent = std::min(100, admitted_of_1000(shedder) * 3 / 10);
    run_machine(percent);
    if (i >= 20) total += percent;
  }
  EXPECT_NEAR(total / 100.0, 80, 5);
}

TEST_F(CpuLoadTest, ThreadsAdjustTheShareOnceBetweenThem) {
  CpuShedder shedder(0.8, std::make_shared<CpuLoad>(root.path()));
  run_machine(100);
  (void)shedder.admit(now);
  run_machine(100);
  {
    std::vector<std::jthread> threads(4);
    for (auto& thread : threads) thread = std::jthread([&] { admitted_of_1000(shedder); });
  }
  EXPECT_NEAR(admitted_of_1000(shedder), 800, 5);
}

}  // namespace
}  // namespace sluice::detail
