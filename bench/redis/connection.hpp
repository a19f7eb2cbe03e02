#pragma once

#include <array>
#include <memory>
#include <stdexcept>
#include <string_view>

#include <hiredis/hiredis.h>

#include "harness/program.hpp"

namespace bench {

using Reply = std::unique_ptr<redisReply, decltype(&freeReplyObject)>;

class Connection {
 public:
  explicit Connection(const Options& options)
      : context_(redisConnect("127.0.0.1", static_cast<int>(options.number("port"))), redisFree) {
    check(context_->err);
  }

  [[nodiscard]] int socket() const { return context_->fd; }

  template <class... Words>
  void queue(const Words&... words) {
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the sizes go with them.
    std::array starts{std::string_view(words).data()...};
    const std::array sizes{std::string_view(words).size()...};
    check(redisAppendCommandArgv(context_.get(), sizeof...(words), starts.data(), sizes.data()));
  }

  void send() {
    for (int done = 0; done == 0;) check(redisBufferWrite(context_.get(), &done));
  }
  void receive() { check(redisBufferRead(context_.get())); }

  /// Null if no more has been received.
  Reply next_reply() { return take(redisGetReplyFromReader); }

  Reply call(const auto&... words) {
    queue(words...);
    return take(redisGetReply);
  }

 private:
  void check(int status) const {
    if (status != REDIS_OK) throw std::runtime_error(context_->errstr);
  }

  Reply take(int (*get)(redisContext*, void**)) {
    void* taken = nullptr;
    check(get(context_.get(), &taken));
    Reply reply(static_cast<redisReply*>(taken), freeReplyObject);
    if (reply && reply->type == REDIS_REPLY_ERROR) throw std::runtime_error(reply->str);
    return reply;
  }

  std::unique_ptr<redisContext, decltype(&redisFree)> context_;
};

}  // namespace bench
