#include "key/lookup.hpp"

#include <deque>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include <sluice/error.hpp>

#include "key/headers.hpp"
#include "key/json_search.hpp"
#include "key/random_id.hpp"
#include "key/session_cache.hpp"

namespace sluice::detail {
namespace {

using Done = std::function<void(LookupAnswer)>;

// Requests that the application is working on.
constexpr std::size_t max_sent = 64;
constexpr std::size_t max_sent_per_client = 8;
// Requests sent or queued. The second half is kept for clients that have none.
constexpr std::size_t max_open = 2048;
/// Counts a client's recent unknown sessions too, which bounds their rate.
constexpr std::size_t max_open_per_client = 256;
constexpr std::size_t max_waiters = 1024;
constexpr std::size_t max_user_size = 1024;
constexpr Duration log_pause = std::chrono::minutes(1);

LookupAnswer unavailable(std::string_view problem) {
  return {.rejection = Rejection{.reason = Reason::unavailable,
                                 .message = fmt::format("The lookup of the user {}", problem),
                                 .retry_after = std::chrono::seconds(1)}};
}

LookupAnswer interpret(const GetResult& reply, std::string_view member) {
  if (reply.status == 0) return unavailable(reply.fault);
  if (reply.status / 100 == 2) {
    std::string user = find_json_text(reply.body, member).value_or("");
    if (user.size() > max_user_size) return unavailable("gave a name over 1 KiB");
    return user.empty() ? LookupAnswer{} : LookupAnswer{.user = std::move(user)};
  }
  // The redirects are to a login page.
  for (const int no_user : {302, 303, 400, 401, 403, 404}) {
    if (reply.status == no_user) return {};
  }
  return unavailable(fmt::format("got status {}", reply.status));
}

HttpUrl checked_url(const LookupSource& source) {
  HttpUrl url;
  try {
    url = HttpUrl::parse(source.url);
  } catch (const ConfigError& error) {
    throw ConfigError("user.lookup.url", error.problem());
  }
  if (source.json.empty()) {
    throw ConfigError("user.lookup.json",
                      "name the member of the reply that holds the user, such as data.id");
  }
  if (source.cache <= Duration::zero()) {
    throw ConfigError("user.lookup.cache", "must be above zero, such as 1m");
  }
  if (source.timeout <= Duration::zero()) {
    throw ConfigError("user.lookup.timeout", "must be above zero, such as 1s");
  }
  return url;
}

}  // namespace

/// The cache and the open requests. Clients take turns to send, so a flood delays mostly itself.
class SessionLookup::Asks : public std::enable_shared_from_this<Asks> {
 public:
  Asks(const LookupSource& source, std::shared_ptr<const Clock> clock, LogSink log)
      : member_(source.json),
        clock_(std::move(clock)),
        log_(std::move(log)),
        cache_(source.cache) {}

  bool recall(std::string_view headers, std::optional<std::string>& user) {
    const Digest id = identify(headers);
    const std::lock_guard lock(mutex_);
    const SessionCache::User* known = cache_.find(id, now());
    if (known != nullptr) user = *known;
    return known != nullptr;
  }

  /// Either answers at once, or takes `done`.
  std::optional<LookupAnswer> ask(const Session& session, Done& done, HttpGetter& getter) {
    const Digest id = identify(session.headers);
    const std::lock_guard lock(mutex_);
    if (const SessionCache::User* known = cache_.find(id, now())) return LookupAnswer{*known};
    auto open = open_.find(id);
    if (open == open_.end()) {
      if (!has_room_for(session.client)) return unavailable("has too many new sessions to check");
      auto send =
          getter.prepare(session.headers, [self = shared_from_this(), id](const GetResult& reply) {
            self->finish(id, interpret(reply, self->member_));
          });
      const ClientRef client = clients_.try_emplace(session.client).first;
      open = open_.emplace(id, Request{client, std::move(send)}).first;
      client->second.queued.push_back(id);
      send_in_turn(client);
    }
    if (open->second.waiters.size() == max_waiters)
      return unavailable("has too many calls waiting");
    open->second.waiters.push_back(std::move(done));
    return std::nullopt;
  }

  /// Logs a failure, unless one was logged a moment ago.
  void report(const LookupAnswer& answer) {
    if (!answer.rejection || !log_) return;
    {
      const std::lock_guard lock(mutex_);
      if (now() < quiet_until_) return;
      quiet_until_ = now() + log_pause;
    }
    log_(LogLevel::warning,
         fmt::format("user.lookup fails, so calls are refused: {}", answer.rejection->message));
  }

 private:
  struct Client {
    std::deque<Digest> queued;
    std::size_t sent = 0;
    bool has_turn = false;
  };
  using ClientRef = std::map<std::string, Client>::iterator;

  struct Request {
    ClientRef client;
    /// Null once sent.
    std::function<void()> send;
    std::vector<Done> waiters{};
  };

  [[nodiscard]] Duration now() const {
    return clock_ ? clock_->steady() : std::chrono::steady_clock::now().time_since_epoch();
  }

  [[nodiscard]] Digest identify(std::string_view headers) const {
    return Sha256().add(salt_).add(headers).finish();
  }

  [[nodiscard]] bool has_room_for(const std::string& name) const {
    const auto client = clients_.find(name);
    const std::size_t own =
        client == clients_.end() ? 0 : client->second.sent + client->second.queued.size();
    return own + cache_.unknown_from(name) < max_open_per_client &&
           open_.size() < (own == 0 ? max_open : max_open / 2);
  }

  void offer_turn(ClientRef client) {
    Client& state = client->second;
    if (state.has_turn || state.queued.empty() || state.sent == max_sent_per_client) return;
    state.has_turn = true;
    turns_.push_back(client);
  }

  /// Sends what there is room for, now that `changed` has gained or lost a request.
  void send_in_turn(ClientRef changed) {
    if (changed->second.queued.empty()) {
      if (std::exchange(changed->second.has_turn, false)) std::erase(turns_, changed);
      if (changed->second.sent == 0) clients_.erase(changed);
    } else {
      offer_turn(changed);
    }
    while (sent_ < max_sent && !turns_.empty()) {
      const ClientRef client = turns_.front();
      turns_.pop_front();
      Client& state = client->second;
      state.has_turn = false;
      std::exchange(open_.at(state.queued.front()).send, nullptr)();
      state.queued.pop_front();
      ++state.sent;
      ++sent_;
      offer_turn(client);
    }
  }

  void finish(const Digest& id, const LookupAnswer& answer) {
    std::unique_lock lock(mutex_);
    const Request request = std::move(open_.extract(id).mapped());
    auto& [name, client] = *request.client;
    if (!answer.rejection) cache_.add(id, answer.user, name, now());
    if (request.send) {
      std::erase(client.queued, id);
    } else {
      --client.sent;
      --sent_;
    }
    send_in_turn(request.client);
    lock.unlock();
    report(answer);
    for (const Done& done : request.waiters) done(answer);
  }

  const std::string member_;
  const std::shared_ptr<const Clock> clock_;
  const LogSink log_;
  const std::string salt_ = random_id();

  std::mutex mutex_;
  SessionCache cache_;
  std::unordered_map<Digest, Request, DigestHash> open_;
  std::map<std::string, Client> clients_;
  /// The clients that have a queued request and room to send it.
  std::deque<ClientRef> turns_;
  std::size_t sent_ = 0;
  Duration quiet_until_ = Duration::min();
};

SessionLookup::SessionLookup(const LookupSource& source, std::shared_ptr<const Clock> clock,
                             LogSink log)
    : source_(source),
      asks_(std::make_shared<Asks>(source, std::move(clock), std::move(log))),
      getter_(checked_url(source), source.timeout) {}

FieldReading SessionLookup::append_session(KeyBuffer& out, std::span<const Field> headers) const {
  FieldReading reading;
  const auto add = [&](std::string_view name, std::string_view cookie, SoleValue value) {
    if (value.text.empty() || reading.is_refused()) return;
    const auto is_control = [](unsigned char c) { return c < ' ' && c != '\t'; };
    if (value.disagrees) {
      reading = FieldReading::refused("the request", "gives two different sessions");
    } else if (std::ranges::any_of(value.text, is_control)) {
      reading = FieldReading::refused("the session", "has a control character");
    } else {
      reading = FieldReading::found("the lookup");
      fmt::format_to(fmt::appender(out), "{}: {}{}{}\r\n", name, cookie, cookie.empty() ? "" : "=",
                     value.text);
    }
  };
  if (!source_.header.empty()) add(source_.header, {}, find_header(headers, source_.header));
  if (!source_.cookie.empty()) add("Cookie", source_.cookie, find_cookie(headers, source_.cookie));
  if (source_.header.empty() && source_.cookie.empty()) {
    add("Authorization", {}, find_header(headers, "Authorization"));
    for (const Field& header : headers) {
      if (equals_ignoring_case(header.name, "Cookie"))
        add("Cookie", {}, {trim_blanks(header.value)});
    }
  }
  return reading;
}

bool SessionLookup::recall(std::string_view headers, std::optional<std::string>& user) {
  return asks_->recall(headers, user);
}

void SessionLookup::ask(const Session& session, std::function<void(LookupAnswer)> done) {
  // Once `done` is queued, it may destroy this lookup before the lock is given up.
  const std::shared_ptr<Asks> asks = asks_;
  if (std::optional<LookupAnswer> answer = asks->ask(session, done, getter_)) {
    asks->report(*answer);
    done(std::move(*answer));
  }
}

}  // namespace sluice::detail
