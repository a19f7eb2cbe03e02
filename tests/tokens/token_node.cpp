#include "tokens/token_node.hpp"

#include <stdexcept>
#include <utility>

#include <fmt/core.h>

#include "support/child_process.hpp"

namespace sluice::test {

std::string TokenReply::lease(const std::string& more) const {
  return fmt::format(R"({{"lease":{}{}{}}})", body.at("lease").dump(), more.empty() ? "" : ",",
                     more);
}

TokenReply post_call(int port, const std::string& name, const std::string& body,
                     const std::string& headers) {
  HttpMessage message = fetch(port, "POST /v1/" + name, headers, body);
  return {message.status(), Json::parse(message.body), message};
}

std::string output_of(std::vector<std::string> command) {
  ChildProcess child(std::move(command), {"SLUICE_TOKEN=" + node_token, "no_proxy=127.0.0.1"});
  if (child.wait(2 * patience) != 0) throw std::runtime_error(child.out() + child.err());
  return child.out();
}

TokenNode::TokenNode(const std::string& yaml, Options options)
    : options_(std::move(options)),
      engine_({.clock = options_.store && !options_.store->redis.empty() ? nullptr : clock,
               .log = [](LogLevel, std::string_view) {}}) {
  const Rules rules = rules_of(yaml, node_token);
  engine_.load(rules);
  options_.tokens.clock = clock;
  const auto log = [this](LogLevel, std::string_view line) {
    const std::scoped_lock lock(mutex_);
    log_.append(line) += '\n';
  };
  service_ = server::make_token_service(engine_, rules, log, options_.tokens);
  server_.emplace(
      engine_, rules,
      server::ServerOptions{.threads = 2, .services = {{server::Port::tokens, service_}}});
}

Rules TokenNode::rules_of(const std::string& yaml, const std::string& token) const {
  Rules rules = parse_rules(yaml, "rules", {.program_supplies_user = true});
  rules.store = options_.store;
  rules.token_service = {"127.0.0.1:0", fmt::format("127.0.0.1:{}", grpc_port_), token,
                         options_.tls};
  return rules;
}

void TokenNode::reload(const std::string& yaml, const std::string& token) {
  const Rules rules = rules_of(yaml, token);
  const auto put_in_force = server_->prepare_reload(rules);
  engine_.load(rules);
  put_in_force();
}

std::string TokenNode::log() const {
  const std::scoped_lock lock(mutex_);
  return log_;
}

}  // namespace sluice::test
