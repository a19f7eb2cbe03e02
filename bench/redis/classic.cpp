#include <poll.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <fstream>
#include <random>
#include <span>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "redis/connection.hpp"
#include "redis/load.hpp"

namespace bench {
namespace {

/// Calls the classic script once for each limit of each request, from one thread.
class ClassicClient {
 public:
  ClassicClient(const Options& options, Load& load) : load_(load), count_(options.number("count")) {
    std::ostringstream script;
    script << std::ifstream(options.text("script")).rdbuf();
    digest_ = Connection(options).call("SCRIPT", "LOAD", script.str())->str;
    for (const auto& [subject, per] : read_limits(options)) {
      const auto field = subject == "ip"     ? &Person::ip
                         : subject == "user" ? &Person::user
                                             : &Person::mobile;
      const std::string seconds = std::to_string(per.count());
      limits_.push_back({"bench:" + subject, field, seconds});
    }
  }

  /// Pipelined, all the calls of a request go at once; otherwise each waits for the one before.
  enum class Mode { in_turn, pipelined };

  Tally drive(std::span<Connection> connections, Mode mode) {
    std::vector<Line> lines;
    std::vector<pollfd> sockets;
    for (Connection& connection : connections) {
      Line& line =
          lines.emplace_back(Line{connection, mode == Mode::pipelined ? limits_.size() : 1});
      for (std::size_t n = 0; n < caller_count / connections.size(); ++n) begin(line);
      connection.send();
      sockets.push_back({connection.socket(), POLLIN, 0});
    }
    while (in_flight_ > 0) {
      if (poll(sockets.data(), sockets.size(), 10'000) <= 0) throw std::runtime_error("no reply");
      for (std::size_t index = 0; index < lines.size(); ++index) {
        if (sockets[index].revents != 0) serve(lines[index]);
      }
    }
    return std::exchange(tally_, {});
  }

 private:
  struct Counter {
    std::string prefix;
    std::string Person::* field;
    std::string seconds;
  };

  struct Request {
    const Person* person = nullptr;
    std::size_t sent = 0;
    std::size_t answered = 0;
    bool fits = true;
  };

  struct Line {
    Connection& connection;
    std::size_t calls_at_once;
    std::deque<Request> requests{};
  };

  void begin(Line& line) {
    const Person* person = load_.next(random_);
    if (person == nullptr) return;
    ++in_flight_;
    line.requests.push_back({person});
    queue_calls(line, line.requests.back());
  }

  void queue_calls(Line& line, Request& request) {
    for (std::size_t n = 0; n < line.calls_at_once; ++n) {
      const Counter& limit = limits_[request.sent++];
      key_ = limit.prefix;
      key_.append(":").append(request.person->*limit.field).append(":").append(limit.seconds);
      line.connection.queue("EVALSHA", digest_, "1", key_, limit.seconds);
    }
  }

  void serve(Line& line) {
    line.connection.receive();
    while (const Reply reply = line.connection.next_reply()) {
      Request& request = line.requests.front();
      request.fits &= reply->integer <= count_;
      if (++request.answered == limits_.size()) {
        tally_.count(request.fits);
        line.requests.pop_front();
        --in_flight_;
        begin(line);
      } else if (request.answered == request.sent) {
        queue_calls(line, request);
      }
    }
    line.connection.send();
  }

  Load& load_;
  std::int64_t count_;
  std::string digest_;
  std::vector<Counter> limits_;
  std::minstd_rand random_;
  std::string key_;
  std::size_t in_flight_ = 0;
  Tally tally_;
};

Figures measure(const Options& options) {
  Load load(options);
  const std::string& mode = options.text("mode");
  if (mode == "ping") {
    Connection connection(options);
    return load.time_alone([&](const Person& /*person*/, Tally& tally) {
      tally.count(connection.call("PING")->type == REDIS_REPLY_STATUS);
    });
  }
  std::vector<Connection> connections;
  while (connections.size() < (mode == "in_turn" ? caller_count : 2))
    connections.emplace_back(options);
  ClassicClient client(options, load);
  using enum ClassicClient::Mode;
  // With two pipelines, Redis works on one while the client refills the other.
  const auto pipeline = [&] { return client.drive(std::span(connections).first(2), pipelined); };
  load.fill(pipeline);
  return load.time(
      [&] { return mode == "in_turn" ? client.drive(connections, in_turn) : pipeline(); });
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run_program(argc, argv, bench::measure); }
