#include "proxy/reply_copy.hpp"

namespace sluice::server {

ReplyCopy::ReplyCopy(const ReplyHead& head, std::size_t most, ByteBudget& budget)
    : status_(head.status), most_(most), share_(budget) {
  std::size_t size = 0;
  for (const Field& field : head.fields) size += field.name.size() + field.value.size();
  text_.reserve(size);
  const auto keep = [this](std::string_view text) {
    text_ += text;
    return std::string_view(text_).substr(text_.size() - text.size());
  };
  for (const Field& field : head.fields) {
    if (!head.is_connection_option(field.name))
      fields_.push_back({keep(field.name), keep(field.value)});
  }
  if (head.framing != Framing::length || head.content_length <= most) body_.emplace();
}

void ReplyCopy::add(std::string_view piece) {
  if (!body_) return;
  if (body_->size() + piece.size() <= most_ && share_.grow_to(body_->append(piece).capacity()))
    return;
  body_.reset();
  share_.release();
}

HttpResponse ReplyCopy::response() const {
  return {.status = status_, .headers = fields_, .body = body_};
}

}  // namespace sluice::server
