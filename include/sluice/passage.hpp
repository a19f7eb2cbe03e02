#pragma once

#include <algorithm>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <sluice/checkpoint.hpp>
#include <sluice/rendezvous.hpp>

// What adapters are made of. A program needs this header only to adapt another framework.
namespace sluice {

namespace detail {
class OwnedCall;

/// Calls `handler` with `arguments`, and with `permit` after them if it takes that too.
template <class Handler, class... Arguments>
decltype(auto) call_handler(Handler& handler, Permit& permit, Arguments&&... arguments) {
  if constexpr (std::is_invocable_v<Handler&, Arguments..., Permit&>) {
    return std::invoke(handler, std::forward<Arguments>(arguments)..., permit);
  } else {
    return std::invoke(handler, std::forward<Arguments>(arguments)...);
  }
}
}  // namespace detail

/// Views of a multimap's headers, with those of one name in the order in which they were added.
template <class Multimap>
[[nodiscard]] std::vector<Field> fields_of(const Multimap& headers) {
  static const bool adds_in_front = [] {
    Multimap probe;
    probe.emplace("name", "first");
    probe.emplace("name", "second");
    return probe.begin()->second == "second";
  }();
  std::vector<Field> fields;
  fields.reserve(headers.size() + 1);
  for (const auto& [name, value] : headers) fields.push_back({name, value});
  if (adds_in_front) std::ranges::reverse(fields);
  return fields;
}

/// Removes and returns the first of some lines of "Name: value\r\n".
[[nodiscard]] Field take_header(std::string_view& lines);
/// The value of the first of those lines that has this name, in any letter case.
[[nodiscard]] std::optional<std::string_view> header_in(std::string_view lines,
                                                        std::string_view name);
/// Whether this is a header of any dialect of `QuotaHeaders`.
[[nodiscard]] bool is_quota_header(std::string_view name);

/// A part of a multipart body, as a framework has read it.
struct FormPart {
  std::string_view name{};
  std::string_view content{};
  std::string_view filename{};
  std::string_view type{};
};

/// One request's way through a checkpoint, in four steps: describe the body if the framework has
/// changed it, decide, enter, and conclude with the handler's reply. For one thread at a time.
class Passage {
 public:
  /// `headers` stand in for those of `request`. All their text is borrowed until `enter` returns.
  Passage(const Checkpoint& checkpoint, const HttpRequest& request, std::vector<Field> headers);
  Passage(const Passage&) = delete;
  Passage& operator=(const Passage&) = delete;
  /// Never blocks. Gives back what a passage took if it was not entered, and finishes one that
  /// was not concluded as `Outcome::unknown`.
  ~Passage();

  /// Whether a rule reads the body or a parameter. If not, the next four calls change nothing.
  [[nodiscard]] bool needs_body() const { return route_.needs_body(); }
  void set_body(std::string body);
  /// For a multipart body that the framework has taken apart.
  void set_parts(std::span<const FormPart> parts);
  /// For a body that cannot be had before the handler runs. Refuses the request if a rule needs it.
  void forgo_body();
  /// Refuses the request if the framework would give its handler another value of a keyed parameter
  /// than the one that is counted. `value_of` gives the framework's, or an empty one.
  void compare_params(const std::function<std::string(const std::string& name)>& value_of);
  /// For a request that the adapter cannot read.
  void refuse(Rejection rejection);
  /// Set if the handler must see this target in place of the request's: see
  /// `Route::admitted_target`.
  [[nodiscard]] const std::optional<std::string>& new_target() const { return new_target_; }

  /// Decides the request, and blocks while that needs the network. Nobody can give up meanwhile, so
  /// its quota can be given back only if the permit `needs_finish`.
  void decide();
  /// The same without blocking. If this is false, keep the passage alive and call `when_ready`.
  [[nodiscard]] bool start_deciding();
  /// `go_on` is called as an `AdmitCallback` is, once what was started has ended.
  void when_ready(std::function<void()> go_on) { answer_.then(std::move(go_on)); }

  /// Whether the handler is to run now. If not, `own_reply` is set. A passage that is still being
  /// decided is refused.
  [[nodiscard]] bool enter();
  /// Of a passage that has been decided.
  [[nodiscard]] Permit& permit() { return permit_.value(); }

  /// Whether a reply of this status must be shown to `conclude`, and whether with its body.
  [[nodiscard]] bool reads_reply(int status) const;
  [[nodiscard]] bool reads_reply_body() const { return most_reply_bytes() > 0; }
  /// Records the outcome, and sets `own_reply` if a fallback stands in for this reply. Blocks.
  void conclude(const HttpResponse& response);
  /// The same without blocking, and with the result of `start_deciding`.
  [[nodiscard]] bool start_concluding(const HttpResponse& response);
  /// Runs a blocking handler. One that throws is concluded as a 500, and its exception is passed on
  /// unless a fallback stands in. Returns whether the handler returned.
  [[nodiscard]] bool perform(const auto& handler) {
    try {
      handler();
      return true;
    } catch (...) {
      conclude({.status = 500});
      if (!own_reply_) throw;
      log_exception(std::current_exception());
      return false;
    }
  }
  /// For a handler's exception that the framework will not see.
  void log_exception(const std::exception_ptr& exception) const;

  /// What to send in place of the handler's reply: a refusal, a stored reply or a fallback.
  [[nodiscard]] std::optional<HttpReply>& own_reply() { return own_reply_; }
  /// Whether `own_reply` is no refusal, but speaks for the handler.
  [[nodiscard]] bool stands_in() const { return stands_in_; }
  /// The lines that the handler's reply gains.
  [[nodiscard]] std::string_view added_headers() const { return added_headers_; }
  /// Whether one of those takes the place of the handler's header of this name.
  [[nodiscard]] bool overrides(std::string_view name) const {
    return is_quota_header(name) && header_in(added_headers_, name);
  }

 private:
  /// Whether the request is still to be read, given a body of this size.
  [[nodiscard]] bool reads_body_of(std::size_t bytes);
  [[nodiscard]] std::size_t most_reply_bytes() const;

  std::vector<Field> headers_;
  HttpRequest request_;
  Route route_;
  std::string body_;
  std::optional<std::string> new_target_;
  /// The request, for a policy with a fallback.
  std::unique_ptr<detail::OwnedCall> kept_;
  detail::Rendezvous answer_;
  std::optional<Permit> permit_;
  bool has_entered_ = false;
  bool stands_in_ = false;
  std::optional<HttpReply> own_reply_;
  std::string added_headers_;
};

}  // namespace sluice
