#include "redis/servers.hpp"

#include <unistd.h>

#include <sstream>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>
#include <hiredis/hiredis.h>

#include "store/redis/resp.hpp"
#include "support/socket.hpp"
#include "support/wait_until.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;
using detail::redis::Reply;

void flatten(Reply reply, Answer& out) {
  for (std::size_t i = 0; i < reply.size(); ++i) flatten(reply[i], out);
  if (reply.size() > 0) return;
  out.push_back(reply.text().data() != nullptr ? std::string(reply.text())
                                               : std::to_string(reply.number()));
}

void require(const char* what, const auto& condition) {
  if (!wait_until(condition)) throw std::runtime_error(fmt::format("gave up waiting for {}", what));
}

bool contains(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

/// A cluster node also listens 10000 above its port. The kernel gives outgoing connections ports
/// from 32768 on, so these stay free while a server is down.
int free_server_port() {
  static int next = 11'000 + getpid() % 90 * 100;
  while (!is_free(next) || !is_free(next + 10'000)) ++next;
  return next++;
}

constexpr const char* cluster_node = "cluster-enabled yes\ncluster-node-timeout 1500\n";

}  // namespace

RedisServer::RedisServer(std::string configuration, Kind kind)
    : kind_(kind), port_(free_server_port()) {
  if (kind == Kind::server) configuration.insert(0, "save \"\"\nrepl-diskless-sync-delay 0\n");
  files_.write("redis.conf", fmt::format("bind 127.0.0.1\nport {}\ndir {}\n{}", port_,
                                         files_.path().string(), configuration));
  start();
}

void RedisServer::start() {
  process_.emplace(std::vector<std::string>{
      kind_ == Kind::server ? "redis-server" : "redis-sentinel", files_.path() / "redis.conf"});
  if (!wait_until([&] { return is_listening(port_) || process_->wait(0ms); }) ||
      !is_listening(port_)) {
    throw std::runtime_error("Redis did not start: " + process_->out() + process_->err());
  }
}

Answer RedisServer::ask(const std::vector<std::string>& command) const {
  std::string request;
  detail::redis::append_command(request, command.size());
  for (const std::string& argument : command) detail::redis::append_argument(request, argument);
  Socket socket(port_);
  socket.send(request);
  detail::redis::ReplyReader reader;
  for (std::string bytes; !(bytes = socket.read_some()).empty();) {
    reader.feed(bytes);
    if (const auto reply = reader.next()) {
      Answer answer;
      if (reply->type != REDIS_REPLY_NIL &&
          (reply->type != REDIS_REPLY_ARRAY || reply->elements > 0))
        flatten(Reply(reply.get()), answer);
      return answer;
    }
  }
  throw std::runtime_error("Redis closed the connection");
}

std::string RedisServer::ask_one(const std::vector<std::string>& command) const {
  const Answer answer = ask(command);
  return answer.empty() ? "" : answer.front();
}

std::string RedisServer::info(const std::string& name) const {
  const std::string text = ask_one({"INFO", "all"});
  const std::size_t line = text.find("\n" + name + ":");
  if (line == std::string::npos) return "";
  const std::size_t start = line + name.size() + 2;
  return text.substr(start, text.find('\r', start) - start);
}

std::int64_t RedisServer::script_calls() const {
  const std::string stats = info("cmdstat_evalsha");
  return stats.empty() ? 0 : std::stoll(stats.substr(stats.find('=') + 1));
}

StoreOptions store_at(const std::string& url) {
  static int stores = 0;
  return {.redis = url, .prefix = fmt::format("test{}", ++stores), .timeout = 20s};
}

SentinelSet::SentinelSet() : replica(fmt::format("replicaof 127.0.0.1 {}\n", primary.port())) {
  require("the replica", [&] { return replica.info("master_link_status") == "up"; });
  const std::string configuration = fmt::format(
      "sentinel monitor main 127.0.0.1 {} 2\nsentinel down-after-milliseconds main 1000\nsentinel "
      "failover-timeout main 3000\n",
      primary.port());
  for (int i = 0; i < 3; ++i)
    sentinels.push_back(std::make_unique<RedisServer>(configuration, RedisServer::Kind::sentinel));
  for (const auto& sentinel : sentinels) {
    require("the Sentinels to meet",
            [&] { return contains(sentinel->info("master0"), "slaves=1,sentinels=3"); });
  }
}

StoreOptions SentinelSet::store() const {
  StoreOptions options =
      store_at(fmt::format("redis://{},{}", sentinels[0]->address(), sentinels[1]->address()));
  options.sentinel = "main";
  return options;
}

Cluster::Cluster() {
  for (int i = 0; i < 3; ++i) {
    const RedisServer& node = *nodes.emplace_back(std::make_unique<RedisServer>(cluster_node));
    std::vector<std::string> add{"CLUSTER", "ADDSLOTS"};
    for (int slot = i * 16384 / 3; slot < (i + 1) * 16384 / 3; ++slot)
      add.push_back(std::to_string(slot));
    node.ask(add);
    node.ask({"CLUSTER", "SET-CONFIG-EPOCH", std::to_string(i + 1)});
    for (int other = 0; other < i; ++other)
      node.ask({"CLUSTER", "MEET", "127.0.0.1", std::to_string(nodes[other]->port())});
  }
  for (const auto& node : nodes) {
    require("the cluster",
            [&] { return contains(node->ask_one({"CLUSTER", "INFO"}), "cluster_state:ok"); });
  }
}

RedisServer& Cluster::add_replica(const RedisServer& primary) {
  RedisServer& replica = *nodes.emplace_back(std::make_unique<RedisServer>(cluster_node));
  for (const auto& node : nodes)
    replica.ask({"CLUSTER", "MEET", "127.0.0.1", std::to_string(node->port())});
  const std::string id = primary.ask_one({"CLUSTER", "MYID"});
  require("the new node to meet",
          [&] { return replica.ask_one({"CLUSTER", "REPLICATE", id}) == "OK"; });
  require("the replica", [&] { return replica.info("master_link_status") == "up"; });
  for (const auto& node : nodes) {
    require("all to know the replica",
            [&] { return contains(node->ask_one({"CLUSTER", "NODES"}), "slave " + id); });
  }
  return replica;
}

RedisServer& Cluster::owner(int slot) const {
  for (const auto& node : nodes) {
    const std::string table = node->ask_one({"CLUSTER", "NODES"});
    const std::size_t ranges = table.find("connected", table.find("myself"));
    std::istringstream words(table.substr(ranges, table.find('\n', ranges) - ranges));
    for (std::string range; words >> range;) {
      if (std::isdigit(range[0]) == 0) continue;
      if (slot >= std::stoi(range) && slot <= std::stoi(range.substr(range.find('-') + 1)))
        return *node;
    }
  }
  throw std::runtime_error("the slot has no owner");
}

Cluster::Migration Cluster::begin_migration(int slot) const {
  const RedisServer& from = owner(slot);
  const RedisServer& to = &from == nodes[0].get() ? *nodes[1] : *nodes[0];
  to.ask(
      {"CLUSTER", "SETSLOT", std::to_string(slot), "IMPORTING", from.ask_one({"CLUSTER", "MYID"})});
  from.ask(
      {"CLUSTER", "SETSLOT", std::to_string(slot), "MIGRATING", to.ask_one({"CLUSTER", "MYID"})});
  return {*this, std::to_string(slot), from, to};
}

bool Cluster::Migration::move_keys(int most) const {
  const Answer keys = from.ask({"CLUSTER", "GETKEYSINSLOT", slot, std::to_string(most)});
  for (const std::string& key : keys)
    from.ask({"MIGRATE", "127.0.0.1", std::to_string(to.port()), key, "0", "20000"});
  return !keys.empty();
}

void Cluster::Migration::finish() const {
  while (move_keys(100)) {
  }
  const std::vector<std::string> assign{"CLUSTER", "SETSLOT", slot, "NODE",
                                        to.ask_one({"CLUSTER", "MYID"})};
  to.ask(assign);
  for (const auto& node : cluster.nodes) node->ask(assign);
}

}  // namespace sluice::test
