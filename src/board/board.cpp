#include <algorithm>
#include <chrono>
#include <utility>

#include <fmt/format.h>
#include <sluice/board.hpp>

#include "board/script.hpp"
#include "store/redis/keys.hpp"
#include "store/redis/script_runner.hpp"

namespace sluice {
namespace {

using detail::ScriptRunner;

/// No request waits for the board, but a start and a stop do.
StoreOptions with_board_timeout(StoreOptions store) {
  using namespace std::chrono_literals;
  store.timeout = std::clamp<Duration>(store.timeout, 2s, 5s);
  return store;
}

Board::Edit edit_at(ScriptRunner::Answer& answer, std::size_t index) {
  return {answer.number(index),
          index + 1 < answer.parts.size() ? std::move(answer.parts[index + 1]) : std::string()};
}

}  // namespace

struct Board::Impl {
  Impl(const StoreOptions& store, std::string id)
      : root(detail::redis::key_root(store.prefix) + "board:{rules}:"),
        node(std::move(id)),
        runner(with_board_timeout(store), root, {}) {}

  ScriptRunner::Answer ask(const ScriptRunner::Action& command) {
    ScriptRunner::Answer answer = runner.run(command);
    if (!answer.fault.empty()) throw BoardError(answer.fault);
    return answer;
  }

  ScriptRunner::Answer run(const char* action, std::string_view base = {}, std::int64_t known = 0,
                           std::string_view text = {}) {
    return ask({"EVAL", std::string(detail::board_script()), "5", root + "nodes", root + "edits",
                root + "history", fmt::format("{}edit:{}", root, base), node_key(node), action,
                node, std::string(base), std::to_string(known), std::string(text),
                std::to_string(max_history), std::to_string(max_listed_nodes)});
  }

  [[nodiscard]] std::string node_key(std::string_view id) const {
    return fmt::format("{}node:{}", root, id);
  }

  const std::string root;
  const std::string node;
  ScriptRunner runner;
};

Board::Board(const StoreOptions& store, std::string node)
    : impl_(std::make_unique<Impl>(store, std::move(node))) {}

Board::~Board() = default;

Board::News Board::beat(std::string_view base, std::int64_t known_serial,
                        std::string_view heartbeat) {
  ScriptRunner::Answer answer = impl_->run("beat", base, known_serial, heartbeat);
  return {edit_at(answer, 1), answer.number(0) == 1};
}

void Board::leave() { impl_->run("leave"); }

std::vector<std::string> Board::heartbeats() {
  ScriptRunner::Action command{"MGET"};
  for (const std::string& member : impl_->run("nodes").parts)
    command.push_back(impl_->node_key(member.substr(0, member.find(' '))));
  if (command.size() == 1) return {};
  std::vector<std::string> heartbeats = impl_->ask(command).parts;
  // What a key that has just expired is read as.
  std::erase(heartbeats, "0");
  return heartbeats;
}

Board::Edit Board::edit(std::string_view base) {
  ScriptRunner::Answer answer = impl_->run("edit", base);
  return edit_at(answer, 0);
}

std::optional<std::int64_t> Board::post(std::string_view base, std::int64_t known_serial,
                                        std::string_view record) {
  const std::int64_t serial = impl_->run("post", base, known_serial, record).number();
  return serial != 0 ? std::optional(serial) : std::nullopt;
}

void Board::restore(std::string_view base, const Edit& edit) {
  impl_->run("restore", base, edit.serial, edit.record);
}

void Board::remember(std::string_view record) { impl_->run("remember", {}, 0, record); }

std::vector<std::string> Board::history() {
  std::vector<std::string> records = impl_->run("history").parts;
  std::ranges::reverse(records);
  return records;
}

}  // namespace sluice
