#include "tokens/envoy/grpc_connection.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <new>
#include <utility>

#include <fmt/core.h>
#include <boost/endian/conversion.hpp>

#include "service/bearer.hpp"

namespace sluice::server::tokens {
namespace {

constexpr std::uint32_t most_streams = 256;
/// Several descriptors may each repeat a header of the 60 KiB that Envoy allows.
constexpr std::size_t longest_message = std::size_t{1} << 20;
constexpr std::size_t most_held_bytes = std::size_t{64} << 20;
/// A client that does not take its replies is not read from.
constexpr std::size_t most_unsent_bytes = std::size_t{32} << 10;
/// A flag for compression, and the length.
constexpr std::size_t prefix_size = 5;
/// How long a client has to take its GOAWAY and close.
constexpr std::chrono::seconds parting_time{2};

std::string_view text_at(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

nghttp2_nv header_of(std::string_view name, std::string_view value) {
  const auto bytes = [](std::string_view text) {
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
  };
  return {bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
}

std::string as_grpc_message(std::string_view text) {
  std::string encoded;
  for (const unsigned char c : text) {
    const bool is_plain = c >= ' ' && c <= '~' && c != '%';
    encoded += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return encoded;
}

/// The length that a message's prefix gives.
std::size_t announced_size(std::string_view framed) {
  return boost::endian::load_big_u32(reinterpret_cast<const unsigned char*>(framed.data()) + 1);
}

}  // namespace

thread_local const GrpcContext* GrpcContext::current = nullptr;

/// What nghttp2 calls.
struct GrpcConnection::Callbacks {
  /// Runs `work` if the stream's call is still arriving, and lets no exception into C.
  static int on_arriving(void* user, std::int32_t id, const auto& work) noexcept {
    auto& self = *static_cast<GrpcConnection*>(user);
    const auto found = self.rpcs_.find(id);
    if (found == self.rpcs_.end() || found->second.stage != Rpc::Stage::arriving) return 0;
    try {
      work(self, found->second);
      return 0;
    } catch (const std::exception&) {
      return NGHTTP2_ERR_CALLBACK_FAILURE;
    }
  }

  static bool is_head(const nghttp2_frame* frame) {
    return frame->hd.type == NGHTTP2_HEADERS && frame->headers.cat == NGHTTP2_HCAT_REQUEST;
  }

  static int begin(nghttp2_session*, const nghttp2_frame* frame, void* user) noexcept {
    if (is_head(frame)) static_cast<GrpcConnection*>(user)->rpcs_.try_emplace(frame->hd.stream_id);
    return 0;
  }

  static int header(nghttp2_session*, const nghttp2_frame* frame, const std::uint8_t* name,
                    std::size_t name_size, const std::uint8_t* value, std::size_t value_size,
                    std::uint8_t /*flags*/, void* user) {
    return on_arriving(user, frame->hd.stream_id, [&](GrpcConnection& self, Rpc& rpc) {
      self.take_header(rpc, text_at(name, name_size), text_at(value, value_size));
    });
  }

  static int data(nghttp2_session*, std::uint8_t /*flags*/, std::int32_t id,
                  const std::uint8_t* bytes, std::size_t size, void* user) {
    return on_arriving(user, id, [&](GrpcConnection& self, Rpc& rpc) {
      self.take_data(id, rpc, text_at(bytes, size));
    });
  }

  static int frame_end(nghttp2_session*, const nghttp2_frame* frame, void* user) {
    const nghttp2_frame_hd& head = frame->hd;
    if (head.type != NGHTTP2_HEADERS && head.type != NGHTTP2_DATA) return 0;
    return on_arriving(user, head.stream_id, [&](GrpcConnection& self, Rpc& rpc) {
      if (is_head(frame)) self.take_head(head.stream_id, rpc);
      if ((head.flags & NGHTTP2_FLAG_END_STREAM) != 0 && rpc.stage == Rpc::Stage::arriving)
        self.take_end(head.stream_id, rpc);
    });
  }

  static int close(nghttp2_session*, std::int32_t id, std::uint32_t /*error*/, void* user) {
    on_arriving(user, id, [](GrpcConnection& self, Rpc& rpc) { self.release_request(rpc); });
    static_cast<GrpcConnection*>(user)->rpcs_.erase(id);
    return 0;
  }

  static ssize_t reply(nghttp2_session* session, std::int32_t id, std::uint8_t* room,
                       std::size_t room_size, std::uint32_t* flags, nghttp2_data_source* source,
                       void* /*user*/) {
    std::string& unsent = static_cast<Rpc*>(source->ptr)->bytes;
    const std::size_t size = unsent.copy(reinterpret_cast<char*>(room), room_size);
    if (!unsent.erase(0, size).empty()) return static_cast<ssize_t>(size);
    *flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
    const nghttp2_nv status = header_of("grpc-status", "0");
    if (nghttp2_submit_trailer(session, id, &status, 1) != 0) return NGHTTP2_ERR_CALLBACK_FAILURE;
    return static_cast<ssize_t>(size);
  }

  static nghttp2_session* new_session(GrpcConnection& connection) {
    nghttp2_session_callbacks* callbacks = nullptr;
    nghttp2_option* option = nullptr;
    nghttp2_session* session = nullptr;
    if (nghttp2_session_callbacks_new(&callbacks) == 0 && nghttp2_option_new(&option) == 0) {
      nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, begin);
      nghttp2_session_callbacks_set_on_header_callback(callbacks, header);
      nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, data);
      nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, frame_end);
      nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, close);
      nghttp2_option_set_no_closed_streams(option, 1);
      nghttp2_session_server_new2(&session, callbacks, &connection, option);
    }
    nghttp2_option_del(option);
    nghttp2_session_callbacks_del(callbacks);
    if (session == nullptr) throw std::bad_alloc();
    return session;
  }
};

GrpcConnection::GrpcConnection(GrpcContext& context, std::uint64_t number, Descriptor socket,
                               std::unique_ptr<TlsSession> tls)
    : context_(context),
      number_(number),
      stream_(context.loop, std::move(socket), *this, std::move(tls)),
      session_(Callbacks::new_session(*this), nghttp2_session_del) {
  const nghttp2_settings_entry setting{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, most_streams};
  nghttp2_submit_settings(session_.get(), NGHTTP2_FLAG_NONE, &setting, 1);
  nghttp2_session_set_local_window_size(session_.get(), NGHTTP2_FLAG_NONE, 0, longest_message);
}

GrpcConnection::~GrpcConnection() {
  for (auto& [id, rpc] : rpcs_) {
    if (rpc.stage == Rpc::Stage::arriving) release_request(rpc);
  }
}

void GrpcConnection::announce_stop() {
  nghttp2_submit_shutdown_notice(session_.get());
  wake();
}

void GrpcConnection::stop() {
  nghttp2_submit_goaway(session_.get(), NGHTTP2_FLAG_NONE,
                        nghttp2_session_get_last_proc_stream_id(session_.get()), NGHTTP2_NO_ERROR,
                        nullptr, 0);
  wake();
}

void GrpcConnection::check_deadlines(Duration now, const Timeouts& timeouts) {
  bool is_deciding = false;
  for (auto& [id, rpc] : rpcs_) {
    is_deciding |= rpc.stage == Rpc::Stage::deciding;
    if (rpc.stall.measure(now, rpc.stage != Rpc::Stage::deciding) <= timeouts.body) continue;
    rpc.stall = {};
    nghttp2_submit_rst_stream(session_.get(), NGHTTP2_FLAG_NONE, id, NGHTTP2_CANCEL);
    wake();
  }
  const Duration overdue =
      idle_.measure(now, !is_deciding, calls_) - (calls_ > 0 ? timeouts.idle : timeouts.header);
  if (overdue <= Duration::zero()) return;
  nghttp2_session_terminate_session(session_.get(), NGHTTP2_NO_ERROR);
  has_overstayed_ = overdue > parting_time;
  wake();
}

void GrpcConnection::wake() {
  if (!is_running_) context_.loop.schedule(*this);
}

void GrpcConnection::run() {
  // So that one busy client cannot starve the others.
  int rounds_left = 4;
  is_running_ = true;
  while (rounds_left > 0 && exchange()) --rounds_left;
  is_running_ = false;
  if (has_failed_ || has_overstayed_ || stream_.ended() || stream_.broken()) {
    context_.connections.erase(std::uint64_t{number_});
  } else if (rounds_left == 0) {
    wake();
  }
}

bool GrpcConnection::exchange() {
  nghttp2_session* const session = session_.get();
  Buffer& output = stream_.output();
  const bool has_read = output.size() < most_unsent_bytes && stream_.fill();
  if (const std::string_view input = stream_.input().view(); !input.empty()) {
    has_failed_ |=
        nghttp2_session_mem_recv(session, reinterpret_cast<const std::uint8_t*>(input.data()),
                                 input.size()) < 0;
    stream_.input().clear();
  }
  while (!has_failed_ && output.size() < most_unsent_bytes) {
    const std::uint8_t* frames = nullptr;
    const ssize_t size = nghttp2_session_mem_send(session, &frames);
    has_failed_ = size < 0;
    if (size <= 0) break;
    output.append(text_at(frames, size));
  }
  const bool has_written = stream_.flush();
  // Closing with input unread would be a reset, which could overtake the last replies.
  if (output.empty() && nghttp2_session_want_read(session) == 0 &&
      nghttp2_session_want_write(session) == 0)
    stream_.end_output();
  return (has_read || has_written) && !has_failed_;
}

void GrpcConnection::take_header(Rpc& rpc, std::string_view name, std::string_view value) const {
  if (name == ":method") rpc.is_post = value == "POST";
  if (name == ":path") rpc.is_for_method = value == context_.method.path;
  if (name == "content-type") rpc.is_grpc = value.starts_with("application/grpc");
  if (name == "authorization") rpc.is_authorized = context_.method.bearer->accepts(value);
}

void GrpcConnection::take_head(std::int32_t id, Rpc& rpc) {
  if (!rpc.is_post || !rpc.is_grpc) {
    const nghttp2_nv status = header_of(":status", "415");
    nghttp2_submit_response(session_.get(), id, &status, 1, nullptr);
    rpc.stage = Rpc::Stage::answered;
  } else if (!rpc.is_authorized) {
    answer(id, {GrpcStatus::unauthenticated, Bearer::remedy("token_service.token")});
  } else if (!rpc.is_for_method) {
    answer(id, {GrpcStatus::unimplemented,
                fmt::format("there is no such method; call {}", context_.method.path)});
  }
}

void GrpcConnection::take_data(std::int32_t id, Rpc& rpc, std::string_view data) {
  rpc.bytes += data;
  context_.held_bytes += data.size();
  if (rpc.bytes.size() < prefix_size) return;
  if (rpc.bytes.front() != 0) {
    answer(id, {GrpcStatus::unimplemented, "the message is compressed; send it as it is"});
  } else if (announced_size(rpc.bytes) > longest_message) {
    answer(id, {GrpcStatus::resource_exhausted,
                fmt::format("the message is over {} bytes", longest_message)});
  } else if (rpc.bytes.size() > prefix_size + announced_size(rpc.bytes)) {
    answer(id, {GrpcStatus::invalid_argument, "the call has more than one message"});
  } else if (rpc.bytes.size() > data.size() && context_.held_bytes > most_held_bytes) {
    // One that comes in a single piece passes, so that large ones cannot crowd out the ordinary.
    answer(id, {GrpcStatus::resource_exhausted, "too many large messages are arriving"});
  }
}

void GrpcConnection::take_end(std::int32_t id, Rpc& rpc) {
  if (rpc.bytes.size() < prefix_size || rpc.bytes.size() < prefix_size + announced_size(rpc.bytes))
    return answer(id, {GrpcStatus::invalid_argument, "the call ended before its message did"});
  const std::string request = release_request(rpc);
  rpc.stage = Rpc::Stage::deciding;
  ++calls_;
  context_.method.call(std::string_view(request).substr(prefix_size), context_.warn, responder(id));
}

std::string GrpcConnection::release_request(Rpc& rpc) {
  context_.held_bytes -= rpc.bytes.size();
  return std::exchange(rpc.bytes, {});
}

GrpcRespond GrpcConnection::responder(std::int32_t id) const {
  const auto deliver = [context = &context_, number = number_, id](const GrpcReply& reply) {
    const auto found = context->connections.find(number);
    if (found != context->connections.end()) found->second->answer(id, reply);
  };
  return [deliver, context = &context_, mailbox = context_.mailbox](GrpcReply reply) {
    if (GrpcContext::current == context) return deliver(reply);
    mailbox->post([deliver, reply = std::move(reply)] { deliver(reply); });
  };
}

void GrpcConnection::answer(std::int32_t id, const GrpcReply& reply) {
  const auto found = rpcs_.find(id);
  if (found == rpcs_.end()) return;
  Rpc& rpc = found->second;
  release_request(rpc);
  rpc.stage = Rpc::Stage::answered;
  std::array head{header_of(":status", "200"), header_of("content-type", "application/grpc"),
                  nghttp2_nv{}, nghttp2_nv{}};
  if (reply.status == GrpcStatus::ok) {
    std::array<unsigned char, prefix_size> prefix{};
    boost::endian::store_big_u32(&prefix[1], static_cast<std::uint32_t>(reply.text.size()));
    rpc.bytes.append(text_at(prefix.data(), prefix.size())).append(reply.text);
    const nghttp2_data_provider body{{.ptr = &rpc}, Callbacks::reply};
    nghttp2_submit_response(session_.get(), id, head.data(), 2, &body);
  } else {
    const std::string status = std::to_string(static_cast<int>(reply.status));
    const std::string message = as_grpc_message(reply.text);
    head[2] = header_of("grpc-status", status);
    head[3] = header_of("grpc-message", message);
    nghttp2_submit_response(session_.get(), id, head.data(), head.size(), nullptr);
    // Envoy lets requests pass on an error by default, so nobody else may notice.
    context_.warn("a call failed", reply.text);
  }
  wake();
}

}  // namespace sluice::server::tokens
