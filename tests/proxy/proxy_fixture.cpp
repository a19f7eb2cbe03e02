#include "proxy/proxy_fixture.hpp"

#include <algorithm>

namespace sluice::test {
namespace {

Rules complete_rules(const std::string& upstream, const std::string& rules) {
  const std::string listen = rules.starts_with("listen:") ? "" : "listen: 127.0.0.1:0\n";
  return parse_rules(listen + "upstream: " + upstream + "\n" + rules);
}

}  // namespace

std::string loopback_url(int port) { return "http://127.0.0.1:" + std::to_string(port); }

Proxy::Proxy(const std::string& upstream, const std::string& rules, server::ServerOptions options)
    : engine_({.clock = limit_clock_, .log = logger()}) {
  const Rules parsed = complete_rules(upstream, rules);
  engine_.load(parsed);
  options.threads = std::max(options.threads, 1U);
  options.clock = sweep_clock_;
  options.sweep_interval = 20ms;
  options.log = logger();
  port_ = server_.emplace(engine_, parsed, options).address().port;
}

void Proxy::reload(const std::string& upstream, const std::string& rules) {
  const Rules parsed = complete_rules(upstream, rules);
  const auto commit = server_->prepare_reload(parsed);
  engine_.load(parsed);
  commit();
}

LogSink Proxy::logger() {
  return [this](LogLevel /*level*/, std::string_view line) {
    const std::scoped_lock lock(mutex_);
    log_.emplace_back(line);
  };
}

void Proxy::elapse(Duration time) {
  await_sweeps();
  sweep_clock_->time.advance(time);
  await_sweeps();
}

void Proxy::await_sweeps() const {
  const unsigned enough = sweep_clock_->reads + 2 * server_->threads();
  ASSERT_TRUE(wait_until([&] { return sweep_clock_->reads >= enough || server_->finished(); }));
}

std::vector<std::string> Proxy::log() const {
  const std::scoped_lock lock(mutex_);
  return log_;
}

Socket Wire::forward(std::string_view request) {
  client.send(request);
  Socket upstream = accept();
  forwarded = read_head(upstream);
  return upstream;
}

}  // namespace sluice::test
