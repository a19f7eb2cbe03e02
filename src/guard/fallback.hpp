#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/fallback.hpp>
#include <sluice/http.hpp>

#include "guard/last_good.hpp"
#include "guard/plan.hpp"
#include "rules/method.hpp"

namespace sluice::detail {

/// Whether a 2xx reply is one that `failure` calls a failure, or cannot judge.
[[nodiscard]] bool may_hide_failure(const HttpResponse& response,
                                    const std::optional<Failure>& failure);

/// A valid `Fallback`, compiled, with its last good replies. Thread-safe.
class PlannedFallback {
 public:
  /// Borrows `context`. `caller_headers` are those by which the rules tell callers apart.
  PlannedFallback(const Fallback& given, const Context& context,
                  std::vector<std::string> caller_headers);

  /// Shares the replies of the fallback that this replaces, if both keep them alike.
  void take_over(const PlannedFallback& earlier);

  [[nodiscard]] bool remembers() const { return last_good_ != nullptr; }
  /// `app` is the one whose signature verified, if any.
  void remember(const HttpRequest& request, std::string_view app,
                const HttpResponse& response) const;
  [[nodiscard]] std::optional<HttpReply> answer(const HttpRequest& request, std::string_view app,
                                                Trigger trigger) const;

 private:
  /// What was asked for, and by whom. Nothing for a request whose reply is never kept.
  [[nodiscard]] std::optional<Digest> key_of(const HttpRequest& request,
                                             std::string_view app) const;
  [[nodiscard]] bool tells_callers_apart(std::string_view header) const;
  [[nodiscard]] std::optional<HttpReply> stale_reply(const HttpRequest& request,
                                                     std::string_view app) const;

  const Context* context_;
  std::vector<std::string> caller_headers_;
  std::vector<Trigger> when_;
  Methods methods_ = get_method | head_method;
  std::optional<HttpReply> fixed_;
  std::shared_ptr<LastGood> last_good_;
};

}  // namespace sluice::detail
