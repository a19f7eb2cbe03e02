// One blocking caller that takes and settles claims: by bare commands, the library or the proxy.

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/signer.hpp>
#include <sluice/sluice.hpp>

#include "harness/program.hpp"
#include "redis/connection.hpp"

namespace bench {
namespace {

constexpr std::string_view stored_reply = R"({"order":1234567,"state":"placed","total":"19.90"})";

/// Times `call`, with an untimed `prepare` before each.
Figures time_calls(const Options& options, auto prepare, auto call) {
  constexpr int warm_up_calls = 200;
  // Below what a store in memory holds.
  constexpr std::size_t most_calls = 1'000'000;
  for (int i = 0; i < warm_up_calls; ++i) {
    prepare();
    call();
  }
  Tally tally;
  std::vector<Seconds> waits;
  const auto end = Clock::now() + options.seconds();
  while (Clock::now() < end && waits.size() < most_calls) {
    prepare();
    const auto start = Clock::now();
    tally.count(call());
    waits.emplace_back(Clock::now() - start);
  }
  return tally.with(percentiles(waits));
}

/// A run of requests for one policy, each with its own key and body, and signed if need be.
class Requests {
 public:
  Requests(const sluice::Rules& rules, const std::string& policy) : path_("/" + policy) {
    if (rules.policies.contains(policy) && rules.policies.at(policy).signature) {
      signer_.emplace(*rules.policies.at(policy).signature, rules.apps->at("partner").secrets[0]);
    }
  }

  void next() {
    key_ = std::to_string(1'000'000'000 + ++count_);
    body_ = R"({"id":"evt_)" + key_ + R"(","type":"order.paid","order":1234567,"total":"19.90"})";
    headers_ = {
        {"Host", "shop.example"}, {"Content-Type", "application/json"}, {"Idempotency-Key", key_}};
    request_ = {"POST", path_, headers_, body_, "127.0.0.1"};
    if (!signer_) return;
    signature_ = signer_->sign(call());
    for (const auto& [name, value] : signature_) headers_.push_back({name, value});
    request_.headers = headers_;
  }

  [[nodiscard]] sluice::Call call() const { return {.http = &request_}; }

  [[nodiscard]] std::string text() const {
    std::string text = "POST " + path_ + " HTTP/1.1\r\n";
    for (const auto& [name, value] : headers_)
      text.append(name).append(": ").append(value).append("\r\n");
    return text + "Content-Length: " + std::to_string(body_.size()) + "\r\n\r\n" + body_;
  }

 private:
  std::string path_;
  std::optional<sluice::Signer> signer_;
  std::int64_t count_ = 0;
  std::string key_;
  std::string body_;
  std::vector<sluice::SignedHeader> signature_;
  std::vector<sluice::Field> headers_;
  sluice::HttpRequest request_;
};

class HttpClient {
 public:
  explicit HttpClient(const std::string& listen) : socket_(socket(AF_INET, SOCK_STREAM, 0)) {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    address.sin_port = htons(static_cast<in_port_t>(sluice::listen_address(listen).port));
    if (connect(socket_, reinterpret_cast<sockaddr*>(&address), sizeof address) != 0)
      throw std::runtime_error("cannot connect to the proxy");
  }
  HttpClient(const HttpClient&) = delete;
  HttpClient& operator=(const HttpClient&) = delete;
  ~HttpClient() { close(socket_); }

  /// Whether the upstream itself answered.
  bool is_forwarded(const std::string& request) {
    send(socket_, request.data(), request.size(), MSG_NOSIGNAL);
    reply_.clear();
    while (!has("\r\n\r\n")) receive();
    if (!reply_.starts_with("HTTP/1.1 200") || has("Replayed") || has("Content-Length: 0\r"))
      return false;
    while (!reply_.ends_with("from the upstream\"")) receive();
    return true;
  }

 private:
  [[nodiscard]] bool has(std::string_view text) const {
    return reply_.find(text) != std::string::npos;
  }
  void receive() {
    const ssize_t size = read(socket_, block_.data(), block_.size());
    if (size <= 0) throw std::runtime_error("the proxy hung up after: " + reply_);
    reply_.append(block_.data(), size);
  }

  int socket_;
  std::array<char, 4096> block_{};
  std::string reply_;
};

void expect_refused(bool is_admitted) {
  if (is_admitted) throw std::runtime_error("admitted a second call that it should refuse");
}

Figures time_bare(const Options& options, const std::string& job) {
  Connection redis(options);
  const auto nothing = [] {};
  if (job == "ping")
    return time_calls(options, nothing, [&] { return redis.call("PING") && redis.call("PING"); });
  const std::string script =
      std::string("if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end redis.call(") +
      (job == "lock" ? "'DEL', KEYS[1]" : "'SET', KEYS[1], ARGV[2], 'PX', 3000") + ") return 1";
  const std::string digest = redis.call("SCRIPT", "LOAD", script)->str;
  const std::string owner(32, 'o');
  const std::string_view result = job == "replay" ? stored_reply : "done";
  std::string key = "bench:order";
  std::int64_t count = 0;
  const auto prepare = [&] {
    if (job != "lock") key = "bench:order:" + std::to_string(++count);
  };
  return time_calls(options, prepare, [&] {
    if (redis.call("SET", key, owner, "NX", "PX", "30000")->type != REDIS_REPLY_STATUS)
      return false;
    return (job == "lock" ? redis.call("EVALSHA", digest, "1", key, owner)
                          : redis.call("EVALSHA", digest, "1", key, owner, result))
               ->integer == 1;
  });
}

Figures time_library(const Options& options, const sluice::Rules& rules, const std::string& job) {
  sluice::Engine engine;
  engine.load(rules);
  if (job == "lock") {
    const sluice::Mutex mutex = engine.mutex("order");
    if (const sluice::Lease held = mutex.try_lock()) expect_refused(bool(mutex.try_lock()));
    return time_calls(options, [] {}, [&] { return bool(mutex.try_lock()); });
  }
  const sluice::Guard guard = engine.guard(job);
  Requests requests(rules, job);
  const auto call = [&] {
    sluice::Permit permit = guard.admit(requests.call());
    permit.finish(sluice::Outcome::success, stored_reply);
    return bool(permit);
  };
  Figures figures = time_calls(options, [&] { requests.next(); }, call);
  expect_refused(call());
  return figures;
}

Figures time_proxy(const Options& options, const sluice::Rules& rules, const std::string& job) {
  HttpClient client(rules.listen);
  Requests requests(rules, job);
  std::string text;
  const auto prepare = [&] {
    requests.next();
    text = requests.text();
  };
  const auto call = [&] { return client.is_forwarded(text); };
  Figures figures = time_calls(options, prepare, call);
  if (job != "lock" && job != "none") expect_refused(call());
  return figures;
}

Figures measure(const Options& options) {
  const std::string& job = options.text("job");
  if (options.text("via") == "bare") return time_bare(options, job);
  const sluice::Rules rules = sluice::read_rules(options.text("rules"));
  return options.text("via") == "proxy" ? time_proxy(options, rules, job)
                                        : time_library(options, rules, job);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run_program(argc, argv, bench::measure); }
