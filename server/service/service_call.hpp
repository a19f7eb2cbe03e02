#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "http/body_decoder.hpp"
#include "net/stream.hpp"
#include "proxy/request_handler.hpp"
#include "proxy/stall.hpp"
#include "proxy/worker_context.hpp"
#include "service/service.hpp"

namespace sluice::server {

/// One request to a service: read it whole, hand it over, and write the reply when that comes.
class ServiceCall final : public RequestHandler {
 public:
  /// `task` is scheduled when a late reply has come. It copies `head_text`.
  ServiceCall(Service& service, WorkerContext& context, Task& task, Stream& client,
              std::string_view peer, std::string_view head_text);
  ~ServiceCall() override;

  bool advance() override;
  bool flush() override { return client_.flush_soon(); }
  bool outlive_client() override { return false; }
  void check_deadlines() override;
  [[nodiscard]] std::optional<Ending> ending() const override { return ending_; }

 private:
  struct Answer;

  void start();
  bool gather();
  void ask();
  [[nodiscard]] HttpRequest request() const;
  void reply_with(const HttpReply& reply);

  Service& service_;
  WorkerContext& context_;
  Task& task_;
  Stream& client_;
  std::string_view peer_;
  std::unique_ptr<RequestStorage> storage_;
  ByteBudget::Share body_share_;
  /// Unset until the head has been read.
  std::optional<BodyDecoder> body_;
  Stall body_stall_;
  /// Set once the service has the request.
  std::shared_ptr<Answer> answer_;
  std::optional<Ending> ending_;
};

}  // namespace sluice::server
