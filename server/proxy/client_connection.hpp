#pragma once

#include <cstdint>
#include <list>
#include <optional>
#include <string>
#include <variant>

#include "http/head_scanner.hpp"
#include "net/stream.hpp"
#include "proxy/exchange.hpp"
#include "proxy/stall.hpp"
#include "proxy/worker_context.hpp"
#include "service/service_call.hpp"

namespace sluice::server {

/// A connection that has just been accepted.
struct Arrival {
  Descriptor socket;
  std::string peer;
  Port port;
  /// Null for the proxy.
  Service* service;
};

/// A client's connection: reads heads, handles one request at a time, and closes with care.
class ClientConnection final : private Task {
 public:
  using List = std::list<ClientConnection>;

  /// Adds a connection to `list`, from which it erases itself when it is over.
  static void open(List& list, WorkerContext& context, Arrival arrival);

  ClientConnection(List& list, WorkerContext& context, Arrival arrival);
  ~ClientConnection() override;

  /// For each sweep. It erases nothing itself.
  void check_deadlines();

 private:
  enum class State : std::uint8_t { idle, reading_head, exchanging, ending, lingering, over };

  void run() override;
  bool goes_on();
  bool step();
  bool read_head();
  void begin_request(std::string_view head);
  bool end();
  bool linger();
  void reject(const ProtocolError& error);
  void enter(State state);
  [[nodiscard]] Duration idle_timeout() const;

  WorkerContext& context_;
  State state_ = State::idle;
  Ending ending_ = Ending::keep_alive;
  Stream stream_;
  HeadScanner scanner_;
  /// The time in this state, the time without output taken, and the time without input.
  Stall in_state_;
  Stall output_stall_;
  Stall input_stall_;
  List& list_;
  List::iterator place_;
  std::string peer_;
  Service* service_;
  std::variant<std::monostate, Exchange, ServiceCall> place_of_handler_;
  /// Set while `exchanging`.
  RequestHandler* handler_ = nullptr;
};

}  // namespace sluice::server
