#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/store.hpp>

namespace sluice::detail {
class ScriptRunner;
}

namespace sluice::server::tokens {

/// A call, or the answer to one, between two nodes.
struct Letter {
  /// Where it goes, or once delivered, where it came from.
  std::string node;
  /// By which the caller knows its answer.
  std::string serial;
  /// A call's path, or an answer's status.
  std::string subject;
  std::string body;
};

/// One node's inbox in Redis, and its way to the others'. A letter arrives at most once.
class NodeMail {
 public:
  struct Delivery {
    std::vector<Letter> letters{};
    /// If so, each letter may or may not have been sent.
    bool has_failed = false;
  };

  /// `node` is letters and digits that no other node has. Throws `ConfigError`.
  NodeMail(StoreOptions store, std::string node);
  ~NodeMail();

  /// Sends these, and takes what has come, in one round trip. Blocks.
  [[nodiscard]] Delivery exchange(const std::vector<Letter>& outgoing);

 private:
  std::string root_;
  std::string node_;
  std::unique_ptr<detail::ScriptRunner> runner_;
};

}  // namespace sluice::server::tokens
