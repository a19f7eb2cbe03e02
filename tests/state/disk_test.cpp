// The state file, and faults of the disk.
#include <sys/resource.h>

#include <csignal>
#include <fstream>

#include <fmt/core.h>

#include "state/saved_store.hpp"

namespace sluice::test {
namespace {

/// No file of this process can grow past `bytes`.
class FullDisk {
 public:
  explicit FullDisk(std::uintmax_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  FullDisk(const FullDisk&) = delete;
  FullDisk& operator=(const FullDisk&) = delete;
  ~FullDisk() {
    setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  sighandler_t handler_;
  rlimit before_{};
};

class Disk : public SavedStore {
 protected:
  /// The bytes of a file in which ten callers have spent their quota.
  std::string ten_spent() {
    EXPECT_EQ(callers_passing(10), 10);
    stop();
    return read_file(file);
  }
  void put(std::string_view bytes) const { files.write("state/rules.state", bytes); }
  [[nodiscard]] std::string aside(int number) const {
    return read_file(fmt::format("{}.unusable-{}", file.string(), number));
  }
};

TEST_F(Disk, IsForItsOwnerAlone) {
  start();
  EXPECT_EQ(fs::status(file.parent_path()).permissions(), fs::perms::owner_all);
  for (const auto& entry : fs::directory_iterator(file.parent_path()))
    EXPECT_EQ(entry.status().permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(Disk, IsNotWrittenForIdlenessRefusalsOrLapses) {
  EXPECT_EQ(callers_passing(10), 10);
  save();
  const std::string saved = read_file(file);
  EXPECT_EQ(figures().bytes, saved.size());
  EXPECT_EQ(figures().saved_at, first_date);
  EXPECT_EQ(callers_passing(10), 0);
  clock->advance(2h);
  store->sweep();
  save();
  EXPECT_TRUE(read_file(file) == saved);
}

TEST_F(Disk, ASaveWritesOnlyWhatChanged) {
  EXPECT_EQ(callers_passing(5000), 5000);
  save();
  const std::uint64_t before = figures().bytes;
  EXPECT_EQ(callers_passing(1, 5000), 1);
  save();
  EXPECT_LT(figures().bytes - before, 200);
}

TEST_F(Disk, IsCompactedInTheBackground) {
  options.save_every = 10ms;
  EXPECT_EQ(callers_passing(1000), 1000);
  save();
  clock->advance(61min);
  store->sweep();
  EXPECT_EQ(callers_passing(1), 1);
  EXPECT_TRUE(wait_until([&] { return fs::file_size(file) < 1000; }));
  restart();
  EXPECT_EQ(callers_passing(2), 1);
}

TEST_F(Disk, ASaveThatWasCutOffIsIgnored) {
  put(ten_spent() + "half a save");
  EXPECT_EQ(callers_passing(11), 1);
  restart();
  EXPECT_EQ(callers_passing(11), 0);
  EXPECT_EQ(log(), "");
}

TEST_F(Disk, EveryDamagedFileIsSetAsideAndReported) {
  const std::string sound = ten_spent();
  std::vector<std::string> damaged{"", "listen: 127.0.0.1:8080\n", sound.substr(0, 50),
                                   sound.substr(0, sound.size() - 1)};
  for (std::size_t at = 0; at < sound.size(); at += 23) damaged.emplace_back(sound)[at] ^= 4;
  int number = 0;
  for (const std::string& bytes : damaged) {
    put(bytes);
    EXPECT_EQ(callers_passing(10), 10);
    EXPECT_THAT(log(), HasSubstr(fmt::format("rules.state.unusable-{}\n", ++number)));
    EXPECT_EQ(aside(number), bytes);
    stop();
  }
  EXPECT_EQ(callers_passing(10), 0);
}

TEST_F(Disk, AFileOfALaterVersionIsKept) {
  std::string later = ten_spent();
  later[8] = 2;
  put(later);
  start();
  EXPECT_THAT(log(), HasSubstr("has format 2"));
  EXPECT_EQ(aside(1), later);
}

TEST_F(Disk, AFullDiskLosesNothingThatWasSaved) {
  const std::string saved = ten_spent();
  {
    const FullDisk full(saved.size() + 20);
    EXPECT_EQ(callers_passing(20), 10);
    save();
    save();
    EXPECT_EQ(figures().failures, 2);
    EXPECT_TRUE(figures().failing);
    stop();
  }
  EXPECT_EQ(std::ranges::count(log(), '\n'), 1);
  EXPECT_THAT(log(), HasSubstr("cannot write the state file"));
  EXPECT_EQ(callers_passing(20), 10);
}

TEST_F(Disk, CatchesUpWhenThereIsRoomAgain) {
  start();
  {
    const FullDisk full(fs::file_size(file));
    EXPECT_EQ(callers_passing(10), 10);
    save();
    EXPECT_EQ(callers_passing(20), 10);
  }
  save();
  EXPECT_FALSE(figures().failing);
  crash();
  EXPECT_EQ(callers_passing(20), 0);
}

TEST_F(Disk, ServesWithoutADirectoryAndSavesOnceThereIsOne) {
  const fs::path obstacle = files.write("state", "");
  EXPECT_EQ(callers_passing(10), 10);
  EXPECT_THAT(log(), HasSubstr("Not a directory"));
  fs::remove(obstacle);
  restart();
  EXPECT_EQ(callers_passing(10), 0);
}

TEST_F(Disk, AFileThatIsRemovedIsWrittenAgainInFull) {
  EXPECT_EQ(callers_passing(10), 10);
  save();
  fs::remove_all(file.parent_path());
  restart();
  EXPECT_EQ(callers_passing(10), 0);
}

TEST_F(Disk, IsNotSharedByTwoStores) {
  start();
  EXPECT_THAT([&] { const detail::MemoryStore second(options, clock, {}); },
              testing::ThrowsMessage<ConfigError>(HasSubstr("is in use by another Sluice")));
}

TEST_F(Disk, ADirectoryIsNotTakenForADamagedFile) {
  fs::create_directories(file);
  EXPECT_THAT([&] { start(); }, testing::ThrowsMessage<ConfigError>(HasSubstr("is not a file")));
}

}  // namespace
}  // namespace sluice::test
