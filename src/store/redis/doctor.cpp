#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <optional>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <sluice/store.hpp>

#include "rules/validate.hpp"
#include "store/redis/batch.hpp"
#include "store/redis/health.hpp"
#include "store/redis/topology.hpp"
#include "text/ascii.hpp"
#include "text/duration.hpp"
#include "text/printable.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;
using namespace detail;
using namespace detail::redis;
using Level = Finding::Level;

std::string_view remedy_for(std::string_view problem) {
  const auto says = [&](std::string_view words) {
    return problem.find(words) != std::string_view::npos;
  };
  if (says("WRONGPASS") || says("NOAUTH") || says("AUTH failed")) {
    return "check the user and password in store.redis or store.password, and "
           "store.sentinel_password for Sentinels";
  }
  if (says("NOPERM") || says("permission") || says("can't access") || says("can't run"))
    return "grant the user the commands and keys that docs/redis.md lists";
  if (says("certificate"))
    return "set store.ca_file to the authority that signed Redis's certificate, and use a host "
           "name that it lists";
  if (says("HELLO"))
    return "use Redis 6.2 or later, or Valkey, and connect to it directly rather than through a "
           "proxy";
  if (says("SELECT")) return "use a database that the server has; a cluster has only number 0";
  if (says("Sentinel") || says("watches no"))
    return "give store.sentinel the name from the Sentinels' \"sentinel monitor\" line, and list "
           "only Sentinels beside it";
  if (says("replica"))
    return "point store.redis at the primary, or at its Sentinels with store.sentinel";
  if (says("slots") || says("CLUSTERDOWN"))
    return "repair the cluster; redis-cli --cluster check shows what is missing";
  if (says("OOM")) return "raise maxmemory, or free some";
  return "check that Redis runs at this address, that no firewall is between, and that the scheme "
         "is rediss:// exactly if it uses TLS";
}

double milliseconds(Duration time) {
  return std::chrono::duration<double, std::milli>(time).count();
}

/// Checks each primary in turn, on this thread.
class Doctor {
 public:
  explicit Doctor(const StoreOptions& options)
      : wanted_timeout_(options.timeout),
        settings_(patient(options)),
        topology_(loop_, settings_, [] {}) {}

  std::vector<Finding> examine() {
    const auto is_connecting = [](const auto& link) {
      return link->state() == Link::State::connecting;
    };
    loop_.run_until([&] {
      return !topology_.searching() && std::ranges::none_of(topology_.owners(), is_connecting);
    });
    if (const std::string problem = topology_.problem(); !problem.empty())
      fault("connection", problem);
    if (settings_.seeds.size() > 1 && settings_.sentinel.empty() && !topology_.owners().empty() &&
        !topology_.clustered()) {
      add(Level::warning, "connection", "these servers are no cluster, so only the first is used",
          "list one server, or Sentinels with store.sentinel");
    }
    const auto owners = topology_.owners();
    for (const auto& link : owners) {
      if (link->is_up()) examine(*link);
    }
    return std::move(findings_);
  }

 private:
  /// A slow server is to be measured, not given up on.
  static StoreOptions patient(StoreOptions options) {
    options.timeout = std::max<Duration>(options.timeout, 2s);
    return options;
  }

  void add(Level level, std::string_view check, std::string_view detail,
           std::string_view remedy = "") {
    findings_.push_back({level, std::string(check), printable(detail),
                         std::string(level == Level::ok ? "" : remedy)});
  }
  void fault(std::string_view check, std::string_view problem) {
    add(Level::fault, check, problem, remedy_for(problem));
  }

  /// Calls `use(reply)`. If there is none, that is a fault of `check`.
  bool ask(Link& link, std::string_view check, const std::string& request,
           const std::function<void(const Reply&)>& use) {
    std::optional<bool> answered;
    if (!link.is_up()) return false;
    link.connection().send(request, [&](const Reply* reply) {
      answered = reply != nullptr;
      if (reply) use(*reply);
    });
    loop_.run_until([&] { return answered.has_value(); });
    if (!*answered) fault(check, fmt::format("{} stopped answering", link.endpoint().text()));
    return *answered;
  }

  void examine(Link& link) {
    const std::string_view kind = topology_.clustered() ? "a primary of a cluster"
                                  : settings_.sentinel.empty()
                                      ? "a single server"
                                      : "the primary that the Sentinels name";
    add(Level::ok, "connection", fmt::format("{} is {}", link.endpoint().text(), kind));
    check_version(link.server());
    check_script(link);
    check_eviction(link);
    check_latency(link);
    check_clock(link);
  }

  void check_version(const Link::Server& server) {
    std::array<int, 2> version{};
    std::string_view rest = server.version;
    for (int& number : version) {
      const std::string_view digits = take_until(rest, '.');
      std::from_chars(digits.begin(), digits.end(), number);
    }
    add(version >= std::array{6, 2} ? Level::ok : Level::fault, "version",
        fmt::format("{} {}", server.product, server.version),
        "upgrade to Redis 6.2 or later, or Valkey");
  }

  /// Spends from a limit of its own, whose key .
  void check_script(Link& link) {
    const RedisMeter meter(
        {.policy = "sluice doctor", .identity = "probe", .rule = WindowRule{1000, 1'000'000, 1}},
        settings_.prefix, {});
    for (int shard = 0; shard < 1 << 20; ++shard) {
      Group group;
      group.charges.push_back({.meter = &meter,
                               .subject = group.keep("0"),
                               .shard = group.keep(std::to_string(shard))});
      Job job(group, nullptr);
      job.choose_part(Job::Cut::none);
      if (topology_.owner(job.slot()).get() != &link) continue;
      Batch batch;
      batch.add(job);
      ask(link, "scripts", batch.command(Batch::Script::by_digest), [&](const Reply& reply) {
        reply.is_error() ? fault("scripts", reply.text())
                         : add(Level::ok, "scripts", "the script runs and can write");
      });
      return;
    }
  }

  void check_eviction(Link& link) {
    ask(link, "eviction", command({"INFO", "memory"}), [&](const Reply& info) {
      if (info.info("maxmemory_policy").empty()) {
        return add(Level::warning, "eviction", "the server does not tell its maxmemory-policy",
                   "make sure that it is noeviction, or let this user run INFO");
      }
      const std::string risk = eviction_risk(info);
      risk.empty() ? add(Level::ok, "eviction", "maxmemory-policy is noeviction")
                   : add(Level::fault, "eviction", risk, eviction_remedy);
    });
  }

  void check_latency(Link& link) {
    std::array<Duration, 21> trips{};
    for (Duration& trip : trips) {
      const auto start = std::chrono::steady_clock::now();
      if (!ask(link, "latency", command({"PING"}), [](const Reply&) {})) return;
      trip = std::chrono::steady_clock::now() - start;
    }
    std::ranges::sort(trips);
    const Duration median = trips[trips.size() / 2];
    add(median > wanted_timeout_       ? Level::fault
        : median * 4 > wanted_timeout_ ? Level::warning
                                       : Level::ok,
        "latency",
        fmt::format("a round trip takes {:.2f} ms, at worst {:.2f} ms; the timeout is {}",
                    milliseconds(median), milliseconds(trips.back()),
                    format_duration(wanted_timeout_)),
        "move Redis closer, or raise store.timeout to ten round trips or more");
  }

  void check_clock(Link& link) {
    const auto before = std::chrono::system_clock::now().time_since_epoch();
    ask(link, "clock", command({"TIME"}), [&](const Reply& time) {
      if (time.is_error()) return fault("clock", time.text());
      const Duration theirs =
          std::chrono::seconds(time[0].number()) + std::chrono::microseconds(time[1].number());
      const Duration ahead =
          theirs - (before + std::chrono::system_clock::now().time_since_epoch()) / 2;
      add(std::chrono::abs(ahead) > 1s ? Level::warning : Level::ok, "clock",
          fmt::format("Redis's clock is {:.1f} ms {} this machine's",
                      milliseconds(std::chrono::abs(ahead)), ahead > 0s ? "ahead of" : "behind"),
          "run NTP on both: limits follow Redis's clock, and would shift when it is corrected or a "
          "replica takes over");
    });
  }

  Duration wanted_timeout_;
  Settings settings_;
  EventLoop loop_;
  Topology topology_;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> diagnose(const StoreOptions& store) {
  validate(store);
  if (!store.redis.empty()) return Doctor(store).examine();
  return {
      {Level::ok, "store",
       fmt::format("counts are kept in this process's memory, for up to {} keys", store.max_keys)}};
}

}  // namespace sluice
