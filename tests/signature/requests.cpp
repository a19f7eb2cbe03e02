#include "signature/requests.hpp"

#include <stdexcept>

namespace sluice::test {
namespace {

template <class Use>
auto as_call(const Request& request, Use use) {
  std::vector<Field> headers;
  headers.reserve(request.headers.size());
  for (const auto& [name, value] : request.headers) headers.push_back({name, value});
  const HttpRequest http{request.method, request.target, headers, request.body};
  return use(Call{.http = &http});
}

}  // namespace

std::string& Request::operator[](std::string_view name) {
  for (SignedHeader& header : headers) {
    if (header.name == name) return header.value;
  }
  throw std::out_of_range(std::string(name));
}

Request Request::with(std::string name, std::string value) const {
  Request copy = *this;
  copy.headers.push_back({std::move(name), std::move(value)});
  return copy;
}

Request Request::without(std::string_view name) const {
  Request copy = *this;
  std::erase_if(copy.headers, [&](const SignedHeader& header) { return header.name == name; });
  return copy;
}

Request Request::signed_by(const Signer& signer, const Stamp& stamp) const {
  Request copy = *this;
  const auto added = as_call(*this, [&](const Call& call) { return signer.sign(call, stamp); });
  copy.headers.insert(copy.headers.end(), added.begin(), added.end());
  return copy;
}

Verdict Request::verdict(const Verifier& verifier, Duration wall,
                         std::optional<std::string_view> stored_secret) const {
  return as_call(*this,
                 [&](const Call& call) { return verifier.verify(call, wall, stored_secret); });
}

}  // namespace sluice::test
