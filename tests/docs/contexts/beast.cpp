#include <string>

#include <boost/asio/use_awaitable.hpp>
#include <sluice/adapters/beast.hpp>
#include <sluice/asio.hpp>

namespace beast_snippets {

namespace asio = boost::asio;
using Request = boost::beast::http::request<boost::beast::http::string_body>;

sluice::BeastResponse send_code(const Request& request);

asio::awaitable<void> snippets(sluice::Engine& engine, const sluice::Policy& sms, Request& request,
                               std::string peer, sluice::Guard guard, sluice::Call call) {
#include "beast.inc"
}

}  // namespace beast_snippets
