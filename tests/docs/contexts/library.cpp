// What the manual's C++ takes for granted, unless a page names another context.
#include <cassert>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <sluice/sluice.hpp>

namespace library_snippets {

using namespace std::chrono_literals;

struct Reply {
  int status;
  std::string retry_after;
};

void add_header(std::string_view name, std::string_view value);
std::string charge_card();
int fetch_price(int sku);
void fetch_price_async(int sku, std::function<void(std::optional<int>)> done);
Reply http_get(std::string_view url, std::optional<sluice::Duration> timeout);
void note_refusal(const auto& policy, const auto& caller);
void refuse();
void reply(std::string_view type, std::string_view body);
void roll_back();
void send(const sluice::HttpReply& reply);
void send_mail(std::string_view user, std::string_view text);
void show(int price);
void show(std::string_view receipt);
void tell_caller_to_wait(sluice::Duration wait);
void tell_customer_to_try_again();
void update(std::uint64_t fence);

void snippets(sluice::Engine& engine, const sluice::HttpRequest& request,
              sluice::Dependency& prices, sluice::Dependency& partner, int sku, int last_price,
              const std::string& url, const std::string& secret, const std::string& text,
              const std::string& body) {
#include "library.inc"
}

}  // namespace library_snippets
