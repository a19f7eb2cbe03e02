#include "key/keys.hpp"

#include <gtest/gtest.h>
#include <sluice/error.hpp>

namespace sluice::test {

using detail::KeyStatus;

std::string Keys::of(std::string_view key, const Call& call, OnMissing on_missing) {
  constexpr std::string_view earlier_key = "earlier";
  detail::KeyBuffer out;
  out.append(earlier_key);
  detail::KeyReader reader(settings, call);
  const KeyStatus status = reader.append(detail::KeyExpression(key), on_missing, pattern, out);
  if (status == KeyStatus::found) {
    EXPECT_TRUE(detail::text_of(out).starts_with(earlier_key));
    return std::string(detail::text_of(out, earlier_key.size()));
  }
  EXPECT_EQ(detail::text_of(out), earlier_key);
  if (status != KeyStatus::refused) return status == KeyStatus::skipped ? "!skipped" : "!lookup";
  message = reader.rejection().message;
  return "!" + std::to_string(reader.rejection().status());
}

std::string Keys::of(std::string_view key, const Request& request) {
  const HttpRequest http{"POST", request.target, request.headers, request.body, request.peer};
  return of(key, Call{.http = &http});
}

std::string fault_in(const EngineOptions& options) {
  try {
    const detail::KeySettings settings(options);
    return {};
  } catch (const ConfigError& error) {
    return error.where();
  }
}

std::string repeated(std::string_view text, std::size_t count) {
  std::string result;
  while (count-- > 0) result += text;
  return result;
}

}  // namespace sluice::test
