#include "store/redis/resp.hpp"

#include <charconv>
#include <new>

#include <fmt/format.h>
#include <hiredis/hiredis.h>

#include "text/ascii.hpp"

namespace sluice::detail::redis {
namespace {

// hiredis's writer allocates and calls sprintf for each command, which would double a batch's cost.
void append_length(std::string& out, char kind, std::size_t length) {
  const fmt::format_int digits(length);
  out += kind;
  out.append(digits.data(), digits.size());
  out += "\r\n";
}

}  // namespace

void append_command(std::string& out, std::size_t arguments) { append_length(out, '*', arguments); }

void append_argument(std::string& out, std::string_view argument) {
  append_length(out, '$', argument.size());
  out += argument;
  out += "\r\n";
}

std::string command(std::initializer_list<std::string_view> arguments) {
  std::string out;
  append_command(out, arguments.size());
  for (const std::string_view argument : arguments) append_argument(out, argument);
  return out;
}

bool Reply::is_error() const { return reply_ && reply_->type == REDIS_REPLY_ERROR; }

std::string_view Reply::text() const {
  return reply_ && reply_->str ? std::string_view(reply_->str, reply_->len) : std::string_view();
}

std::int64_t Reply::number() const {
  if (reply_ && reply_->type == REDIS_REPLY_INTEGER) return reply_->integer;
  std::int64_t value = 0;
  const std::string_view digits = text();
  std::from_chars(digits.begin(), digits.end(), value);
  return value;
}

std::size_t Reply::size() const { return reply_ ? reply_->elements : 0; }

Reply Reply::operator[](std::size_t index) const {
  return Reply(index < size() ? reply_->element[index] : nullptr);
}

Reply Reply::member(std::string_view name) const {
  for (std::size_t i = 0; i < size(); i += 2) {
    if ((*this)[i].text() == name) return (*this)[i + 1];
  }
  return Reply();
}

std::string_view Reply::info(std::string_view name) const {
  for (std::string_view rest = text(); !rest.empty();) {
    std::string_view line = take_until(rest, '\n');
    if (take_until(line, ':') == name) return take_until(line, '\r');
  }
  return {};
}

void FreeReply::operator()(redisReply* reply) const { freeReplyObject(reply); }

ReplyReader::ReplyReader() : reader_(redisReaderCreate()) {
  if (reader_ == nullptr) throw std::bad_alloc();
}

ReplyReader::~ReplyReader() { redisReaderFree(reader_); }

void ReplyReader::feed(std::string_view bytes) {
  redisReaderFeed(reader_, bytes.data(), bytes.size());
}

OwnedReply ReplyReader::next() {
  void* reply = nullptr;
  redisReaderGetReply(reader_, &reply);
  return OwnedReply(static_cast<redisReply*>(reply));
}

bool ReplyReader::broken() const { return reader_->err != 0; }

}  // namespace sluice::detail::redis
