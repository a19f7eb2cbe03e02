#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <sluice/sluice.hpp>

#include "harness/limits.hpp"
#include "harness/people.hpp"
#include "library/scenarios.hpp"

// The scenarios that go through `Engine::route`, as the proxy and the adapters do.
namespace bench {

/// A request that holds all of a person's subjects, each wherever a key could look for it.
struct Visit {
  Visit(const Person& person, std::size_t policy)
      : peer(person.ip),
        user(person.user),
        cookie("theme=dark; device=" + person.mobile),
        target("/api/service" + std::to_string(policy) + "/" + person.mobile),
        body(R"({"mobile":")" + person.mobile + R"(","scene":"login"})") {}

  std::string peer;
  std::string forwarded;
  std::string user;
  std::string cookie;
  std::string target;
  std::string type = "application/json";
  std::string body;
};

class Site {
 public:
  /// Each policy has these limits, and a path of its own.
  Site(const std::vector<sluice::Limit>& limits, std::size_t policies) {
    sluice::Rules rules{.trusted_proxies = {{"127.0.0.1"}},
                        .phone_country = 86,
                        .user = sluice::UserSource{.header = "X-User"}};
    for (std::size_t number = 0; number < policies; ++number) {
      const std::string name = "service" + std::to_string(number);
      rules.policies[name] = {.match = {"POST /api/" + name + "/{id}"}, .limits = limits};
    }
    engine_.load(rules);
  }

  /// Decides the request, and writes its quota headers or its refusal.
  bool serve(const Visit& visit) {
    const std::array<sluice::Field, 7> headers{{{"Host", "shop.example"},
                                                {"User-Agent", "Mozilla/5.0"},
                                                {"Accept", "*/*"},
                                                {"Content-Type", visit.type},
                                                {"Cookie", visit.cookie},
                                                {"X-Forwarded-For", visit.forwarded},
                                                {"X-User", visit.user}}};
    const sluice::HttpRequest request{"POST", visit.target, headers, visit.body, visit.peer};
    sluice::Route route = engine_.route(request);
    const sluice::Permit permit = route.admit(request);
    if (!permit) {
      require(route.refusal(permit, "").status == 429, "a request could not be read");
      return false;
    }
    added_.clear();
    route.append_quota_headers(permit, "", added_);
    require(!added_.empty(), "a request was not counted");
    return true;
  }

  /// Times the visits, once it has seen that they are counted under so many keys.
  Figures time(const std::vector<Visit>& visits, std::size_t keys, Seconds seconds) {
    const auto serve_one = [&](const Visit& visit) { return serve(visit); };
    const Passes passes(visits, 0);
    fill(passes[0], serve_one);
    require(engine_.stats().keys == keys, "the requests are not counted under their subjects");
    return time_passes(passes, seconds, serve_one).with();
  }

 private:
  sluice::Engine engine_;
  std::string added_;
};

inline sluice::Limit route_limit(std::string key, std::int64_t count = deep_bucket.burst) {
  return lasting_limit(std::move(key), "sliding_window", count, std::chrono::hours(1));
}

/// `peer` is `ipv4`, `ipv6` or `proxy`. The traffic goes to `used` of the policies.
inline Figures time_route(const Options& options) {
  const auto policies = static_cast<std::size_t>(options.number("policies"));
  const auto used = static_cast<std::size_t>(options.number("used"));
  const std::string& peer = options.text("peer");
  const std::string& key = options.text("key");
  std::vector<Visit> visits;
  for (const Person& person : make_people(10'000)) {
    Visit& visit = visits.emplace_back(person, (policies / 2 + visits.size() % used) % policies);
    if (peer == "ipv6") visit.peer = "2001:db8:7:" + std::to_string(visits.size() - 1) + "::5";
    if (peer == "proxy") visit.forwarded = std::exchange(visit.peer, "127.0.0.1");
  }
  const bool is_shared = key == "global" || key == "route" || key == "node";
  return Site({route_limit(key, options.number("count"))}, policies)
      .time(visits, is_shared ? 1 : visits.size(), options.seconds());
}

/// A body of about `bytes`, in which other fields come before the mobile number.
inline void set_body(Visit& visit, const std::string& format, std::size_t bytes,
                     const std::string& mobile) {
  const auto field = [&](const std::string& name, const std::string& value) {
    if (format == "json") return "\"" + name + "\":\"" + value + "\",";
    if (format == "form") return name + "=" + value + "&";
    return "--edge\r\nContent-Disposition: form-data; name=\"" + name + "\"\r\n\r\n" + value +
           "\r\n";
  };
  const std::string last = field("mobile", mobile);
  std::string& body = visit.body = format == "json" ? "{" : "";
  for (std::size_t number = 0; body.size() + last.size() + 20 < bytes; ++number)
    body += field("item" + std::to_string(number), "a-value-of-some-length");
  body += last;
  if (format == "json") body.back() = '}';
  if (format == "form") visit.type = "application/x-www-form-urlencoded";
  if (format != "multipart") return;
  body += "--edge--\r\n";
  visit.type = "multipart/form-data; boundary=edge";
}

inline Figures time_body(const Options& options) {
  const auto bytes = static_cast<std::size_t>(options.number("bytes"));
  std::vector<Visit> visits;
  for (const Person& person : make_people(std::clamp<std::size_t>(2'000'000 / bytes, 1, 1000)))
    set_body(visits.emplace_back(person, 0), options.text("format"), bytes, person.mobile);
  Figures figures =
      Site({route_limit("param.mobile")}, 1).time(visits, visits.size(), options.seconds());
  figures["ns_a_byte"] = figures["ns"] / static_cast<double>(visits.front().body.size());
  return figures;
}

}  // namespace bench
