#include <shop.grpc.pb.h>
#include <sluice/adapters/grpc.hpp>

namespace grpc_snippets {

extern sluice::Engine engine;
extern const sluice::Policy sms;

grpc::Status send(const shop::Request& request, shop::Reply& reply);
grpc::Status place(const shop::Request& request, shop::Reply& reply);

void snippets() {
#include "grpc.inc"
}

}  // namespace grpc_snippets
