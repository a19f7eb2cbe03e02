#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <sluice/store.hpp>

#include "support/child_process.hpp"
#include "support/temp_dir.hpp"

// Real servers on loopback: the redis-server and redis-sentinel on PATH.
namespace sluice::test {

/// A reply, flattened: the text of each string, number or error in it.
using Answer = std::vector<std::string>;

class RedisServer {
 public:
  enum class Kind { server, sentinel };

  /// `configuration` has lines for redis.conf.
  explicit RedisServer(std::string configuration = "", Kind kind = Kind::server);

  [[nodiscard]] int port() const { return port_; }
  [[nodiscard]] std::string address() const { return "127.0.0.1:" + std::to_string(port_); }
  [[nodiscard]] std::string url() const { return "redis://" + address(); }

  /// On a connection of its own.
  Answer ask(const std::vector<std::string>& command) const;
  /// The first part of the answer, or nothing.
  std::string ask_one(const std::vector<std::string>& command) const;
  /// A field of INFO.
  [[nodiscard]] std::string info(const std::string& name) const;
  /// How many scripts it has run.
  [[nodiscard]] std::int64_t script_calls() const;

  void start();
  void kill() { process_.reset(); }
  void signal(int number) const { process_->signal(number); }

 private:
  Kind kind_;
  int port_;
  TempDir files_;
  std::optional<ChildProcess> process_;
};

/// Options for this URL, with a prefix that no other test has and a timeout that a loaded machine
/// does not reach.
[[nodiscard]] StoreOptions store_at(const std::string& url);

/// A primary, its replica and three Sentinels.
struct SentinelSet {
  SentinelSet();

  [[nodiscard]] StoreOptions store() const;

  RedisServer primary;
  RedisServer replica;
  std::vector<std::unique_ptr<RedisServer>> sentinels;
};

/// Three primaries.
struct Cluster {
  Cluster();

  [[nodiscard]] StoreOptions store() const { return store_at(nodes.front()->url()); }
  /// Adds a replica of `primary`.
  RedisServer& add_replica(const RedisServer& primary);
  [[nodiscard]] RedisServer& owner(int slot) const;

  /// The steps of moving a slot to another primary.
  struct Migration {
    /// Moves up to this many keys. False if none was left.
    bool move_keys(int most) const;
    void finish() const;

    const Cluster& cluster;
    std::string slot;
    const RedisServer& from;
    const RedisServer& to;
  };
  [[nodiscard]] Migration begin_migration(int slot) const;

  std::vector<std::unique_ptr<RedisServer>> nodes;
};

}  // namespace sluice::test
